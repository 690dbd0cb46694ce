// Prints "PATH METHOD BYTES" for each method that loads: what the real runtime took from its method allocator.

#include <executorch/extension/data_loader/file_data_loader.h>
#include <executorch/runtime/executor/program.h>
#include <executorch/runtime/platform/runtime.h>

#include <iostream>
#include <vector>

using namespace executorch::runtime;

int main(int argc, char** argv) {
  runtime_init();
  std::vector<uint8_t> pool(1 << 24), temporary(1 << 22);
  for (int at = 1; at < argc; ++at) {
    auto loader = executorch::extension::FileDataLoader::from(argv[at]);
    auto program = Program::load(&loader.get());
    for (size_t index = 0; program.ok() && index < program->num_methods(); ++index) {
      const char* name = *program->get_method_name(index);
      auto meta = program->method_meta(name);
      std::vector<std::vector<uint8_t>> arenas(meta->num_memory_planned_buffers());
      std::vector<Span<uint8_t>> spans;
      for (auto& arena : arenas) {
        arena.resize(*meta->memory_planned_buffer_size(spans.size()));
        spans.emplace_back(arena.data(), arena.size());
      }
      HierarchicalAllocator planned({spans.data(), spans.size()});
      MemoryAllocator allocator(pool.size(), pool.data()), scratch(temporary.size(), temporary.data());
      MemoryManager manager(&allocator, &planned, &scratch);
      if (auto method = program->load_method(name, &manager); method.ok()) {
        auto* end = static_cast<uint8_t*>(allocator.allocate(0, 1));
        std::cout << argv[at] << '\t' << name << '\t' << end - pool.data() << '\n';
      }
    }
  }
}
