#include "calls.h"

#include <cstdint>
#include <fstream>
#include <utility>

namespace runner {
namespace {

using executorch::aten::DimOrderType;
using executorch::aten::ScalarType;
using executorch::aten::SizesType;
using executorch::aten::Tensor;
using executorch::extension::TensorPtr;
using executorch::runtime::EValue;

enum Kind : uint8_t { kNone, kTensor, kInt, kBool, kDouble };

constexpr size_t kOverreadBytes = 128;  // XNNPACK reads past the end of a tensor.

template <typename Word = int64_t>
Word read_word(std::istream& in) {
  Word word{};
  in.read(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

template <typename Item>
std::vector<Item> read_words(std::istream& in, int64_t count) {
  std::vector<Item> items(count);
  for (Item& item : items) {
    item = static_cast<Item>(read_word(in));
  }
  return items;
}

TensorPtr read_tensor(std::istream& in) {
  const auto type = static_cast<ScalarType>(read_word(in));
  const int64_t rank = read_word(in);
  auto sizes = read_words<SizesType>(in, rank);
  auto dim_order = read_words<DimOrderType>(in, rank);
  const int64_t bytes = read_word(in);
  std::vector<uint8_t> data;
  data.reserve(bytes + kOverreadBytes);
  data.resize(bytes);
  in.read(reinterpret_cast<char*>(data.data()), bytes);
  return executorch::extension::make_tensor_ptr(std::move(sizes), std::move(data), std::move(dim_order), {},
                                                type);
}

EValue read_value(std::istream& in, std::vector<TensorPtr>& tensors) {
  switch (read_word(in)) {
    case kTensor:
      return *tensors.emplace_back(read_tensor(in));
    case kInt:
      return read_word(in);
    case kBool:
      return read_word(in) != 0;
    case kDouble:
      return read_word<double>(in);
    default:
      return {};
  }
}

template <typename Word = int64_t, typename Given>
void write_word(std::ostream& out, Given given) {
  const auto word = static_cast<Word>(given);
  out.write(reinterpret_cast<const char*>(&word), sizeof word);
}

void write_tensor(std::ostream& out, const Tensor& tensor) {
  write_word(out, static_cast<uint8_t>(tensor.scalar_type()));
  write_word(out, tensor.dim());
  for (const SizesType size : tensor.sizes()) {
    write_word(out, size);
  }
  for (const DimOrderType axis : tensor.dim_order()) {
    write_word(out, axis);
  }
  write_word(out, tensor.nbytes());
  out.write(tensor.const_data_ptr<char>(), static_cast<std::streamsize>(tensor.nbytes()));
}

void write_value(std::ostream& out, const EValue& value) {
  if (value.isTensor()) {
    write_word(out, kTensor);
    write_tensor(out, value.toTensor());
  } else if (value.isInt()) {
    write_word(out, kInt);
    write_word(out, value.toInt());
  } else if (value.isBool()) {
    write_word(out, kBool);
    write_word(out, value.toBool());
  } else if (value.isDouble()) {
    write_word(out, kDouble);
    write_word<double>(out, value.toDouble());
  } else {
    write_word(out, kNone);
  }
}

}  // namespace

std::vector<Call> read_calls(const std::string& path) {
  std::ifstream in(path, std::ios::binary);
  in.exceptions(std::ios::failbit | std::ios::badbit);
  std::vector<Call> calls;
  do {
    Call& call = calls.emplace_back();
    for (int64_t left = read_word(in); left > 0; --left) {
      call.values.push_back(read_value(in, call.tensors));
    }
  } while (in.peek() != std::ifstream::traits_type::eof());
  return calls;
}

void write_call(std::ostream& out, const Values& values) {
  write_word(out, values.size());
  for (const EValue& value : values) {
    write_value(out, value);
  }
}

}  // namespace runner
