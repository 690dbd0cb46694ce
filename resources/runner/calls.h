// Files of inputs and outputs. etstudio/capture/builtin/calls.py describes their format.
#pragma once

#include <executorch/extension/tensor/tensor_ptr.h>
#include <executorch/runtime/core/evalue.h>

#include <ostream>
#include <string>
#include <vector>

namespace runner {

using Values = std::vector<executorch::runtime::EValue>;

struct Call {
  Values values;
  std::vector<executorch::extension::TensorPtr> tensors;  // own what `values` point at
};

std::vector<Call> read_calls(const std::string& path);

void write_call(std::ostream& out, const Values& values);

}  // namespace runner
