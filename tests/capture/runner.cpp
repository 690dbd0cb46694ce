// Takes executor_runner's flags and runs the real runtime, since the wheel ships no runner.
// ETDUMP_BYTES in the environment gives the tracer a fixed buffer, as on a microcontroller.

#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>

using namespace executorch::extension;
using executorch::etdump::ETDumpGen;
using executorch::runtime::Error;
using executorch::runtime::EValue;

int main(int argc, char** argv) {
  std::map<std::string, std::string> flags = {
      {"model_path", "model.pte"}, {"num_executions", "1"}, {"cpu_threads", "-1"},
      {"etdump_path", "model.etdump"}, {"inputs", ""}, {"method_name", ""}, {"data_path", ""}};
  for (int at = 1; at < argc; ++at) {
    std::string word = argv[at], name = word.substr(2, word.find('=') - 2);
    if (!flags.count(name)) {
      std::cerr << "ERROR: unknown command line flag '" << name << "'\n";
      return 1;
    }
    flags[name] = word.substr(word.find('=') + 1);
  }

  const char* fixed_bytes = std::getenv("ETDUMP_BYTES");
  std::vector<uint8_t> fixed(fixed_bytes ? std::atoi(fixed_bytes) : 0);
  auto owned = std::make_unique<ETDumpGen>(executorch::runtime::Span<uint8_t>(fixed.data(), fixed.size()));
  ETDumpGen* tracer = owned.get();
  std::vector<std::string> data;
  if (!flags["data_path"].empty()) data.push_back(flags["data_path"]);
  Module module(flags["model_path"], data, Module::LoadMode::File, std::move(owned));
  if (module.load() != Error::Ok) return 1;
  std::string method = flags["method_name"];
  if (method.empty()) method = *module.program()->get_method_name(0);
  if (module.load_method(method) != Error::Ok) return 1;

  auto meta = module.method_meta(method);
  std::istringstream files(flags["inputs"]);
  std::vector<TensorPtr> tensors;
  std::vector<EValue> inputs;
  for (size_t at = 0; at < meta->num_inputs(); ++at) {
    auto spec = meta->input_tensor_meta(at);
    tensors.push_back(ones({spec->sizes().begin(), spec->sizes().end()}, spec->scalar_type()));
    if (std::string file; std::getline(files, file, ',')) {
      std::ifstream raw(file, std::ios::binary);
      if (!raw.read(static_cast<char*>(tensors.back()->mutable_data_ptr()), spec->nbytes())) return 1;
    }
    inputs.emplace_back(*tensors.back());
  }
  for (int run = 0; run < std::stoi(flags["num_executions"]); ++run) {
    if (!module.execute(method, inputs).ok()) std::abort();
  }
  auto dump = tracer->get_etdump_data();
  std::ofstream(flags["etdump_path"], std::ios::binary).write(static_cast<char*>(dump.buf), dump.size);
}
