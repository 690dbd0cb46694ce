// etstudio's built-in runner: runs one method of a program, and prints what it measured as a line of JSON.
//
//   --describe        print the processor, and run nothing
//   --program=FILE    the .pte, with --data=FILE for its .ptd
//   --method=NAME     by default forward
//   --inputs=FILE     the calls, which are made in turn, again and again; without it, one with no inputs
//   --warmup=N        runs before the timed ones
//   --runs=N          timed runs
//   --seconds=N       start no further run after this long
//   --threads=N       by default one for each of --cores, or else the runtime's choice
//   --cores=MASK      in hexadecimal
//   --sme=off         hide SME from the runtime
//   --dump=FILE       trace into this ETDump; without it there is no tracer
//   --tensors=FILE    with --dump, log intermediate tensors
//   --outputs=FILE    keep what the first run returned
//   --afresh          make each call once, on a newly loaded program, and keep all that they returned

#include <executorch/devtools/etdump/data_sinks/file_data_sink.h>
#include <executorch/devtools/etdump/etdump_flatcc.h>
#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor_ptr_maker.h>
#include <executorch/runtime/platform/runtime.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "calls.h"
#include "machine.h"

// The wheel exports these, but has no header for them.
namespace executorch::extension::threadpool {
class ThreadPool {
 public:
  bool _unsafe_reset_threadpool(uint32_t threads);
  [[nodiscard]] size_t get_thread_count() const;
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

namespace runner {
namespace {

using executorch::etdump::ETDumpGen;
using executorch::etdump::FileDataSink;
using executorch::extension::Module;
using executorch::runtime::Error;
using Clock = std::chrono::steady_clock;

constexpr const char* kMark = "etstudio-runner: ";

class Flags {
 public:
  explicit Flags(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const size_t equals = word.find('=');
      const auto flag = values_.find(word.substr(0, equals));
      if (flag == values_.end()) {
        throw std::runtime_error("unknown flag " + word);
      }
      flag->second = equals == std::string::npos ? "1" : word.substr(equals + 1);
    }
  }

  [[nodiscard]] const std::string& text(const std::string& name) const { return values_.at("--" + name); }
  [[nodiscard]] bool has(const std::string& name) const { return !text(name).empty(); }
  [[nodiscard]] int64_t number(const std::string& name) const {
    return has(name) ? std::stoll(text(name)) : 0;
  }

 private:
  std::map<std::string, std::string> values_ = {
      {"--describe", ""}, {"--program", ""}, {"--data", ""},    {"--method", "forward"}, {"--inputs", ""},
      {"--warmup", ""},   {"--runs", "1"},   {"--seconds", ""}, {"--threads", ""},       {"--cores", ""},
      {"--sme", ""},      {"--dump", ""},    {"--tensors", ""}, {"--outputs", ""},       {"--afresh", ""}};
};

void check(Error error, const char* step) {
  if (error != Error::Ok) {
    throw std::runtime_error(std::string(step) + " failed with error " +
                             std::to_string(static_cast<int>(error)));
  }
}

void close_file(std::ofstream& file, const std::string& path) {
  file.close();
  if (!file) {
    throw std::runtime_error(path + ": " + std::strerror(errno));
  }
}

int64_t nanoseconds_since(Clock::time_point start) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now() - start).count();
}

class LoadedMethod {
 public:
  // With no tracer, the runtime records nothing.
  LoadedMethod(const Flags& flags, ETDumpGen* tracer) : name_(flags.text("method")) {
    const auto start = Clock::now();
    const std::vector<std::string> data(flags.has("data") ? 1 : 0, flags.text("data"));
    module_ = std::make_unique<Module>(flags.text("program"), data);
    check(module_->load_method(name_, nullptr, tracer), "loading");
    load_ns_ = nanoseconds_since(start);
    supply_unplanned_outputs();
  }

  // The outputs last until the next run.
  Values run(const Call& call) {
    check(module_->set_inputs(name_, call.values), "set_inputs()");
    const auto start = Clock::now();
    auto outputs = module_->execute(name_);
    run_ns_ = nanoseconds_since(start);
    check(outputs.error(), "running");
    return std::move(*outputs);
  }

  [[nodiscard]] int64_t load_ns() const { return load_ns_; }
  [[nodiscard]] int64_t last_run_ns() const { return run_ns_; }

 private:
  void supply_unplanned_outputs() {
    const auto meta = module_->method_meta(name_);
    for (size_t at = 0; at < meta->num_outputs(); ++at) {
      if (*meta->output_tag(at) != executorch::runtime::Tag::Tensor) {
        continue;
      }
      if (const auto spec = meta->output_tensor_meta(at); !spec->is_memory_planned()) {
        outputs_.push_back(
            executorch::extension::empty({spec->sizes().begin(), spec->sizes().end()}, spec->scalar_type()));
        check(module_->set_output(name_, *outputs_.back(), at), "supplying an output");
      }
    }
  }

  std::string name_;
  std::vector<executorch::extension::TensorPtr> outputs_;
  std::unique_ptr<Module> module_;
  int64_t load_ns_ = 0;
  int64_t run_ns_ = 0;
};

// Returns the number of threads.
size_t choose_threads(const Flags& flags) {
  const int cores = flags.has("cores") ? pin_to_cores(std::stoull(flags.text("cores"), nullptr, 16)) : 0;
  auto* pool = executorch::extension::threadpool::get_threadpool();
  if (pool == nullptr) {
    throw std::runtime_error("the runtime does not recognise the processor");
  }
  if (const int64_t threads = flags.has("threads") ? flags.number("threads") : cores; threads > 0) {
    pool->_unsafe_reset_threadpool(static_cast<uint32_t>(threads));
  }
  return pool->get_thread_count();
}

void run_afresh(const Flags& flags, const std::vector<Call>& calls) {
  std::ofstream outputs(flags.text("outputs"), std::ios::binary);
  for (const Call& call : calls) {
    write_call(outputs, LoadedMethod(flags, nullptr).run(call));
  }
  close_file(outputs, flags.text("outputs"));
}

void run_timed(const Flags& flags, const std::vector<Call>& calls, size_t threads, ETDumpGen* tracer) {
  LoadedMethod method(flags, tracer);
  const int64_t warmup = flags.number("warmup");
  const int64_t runs = flags.number("runs");
  const auto deadline = flags.has("seconds") ? Clock::now() + std::chrono::seconds(flags.number("seconds"))
                                             : Clock::time_point::max();
  std::vector<int64_t> times;
  for (int64_t run = 0; run < warmup + runs && Clock::now() < deadline; ++run) {
    const Values outputs = method.run(calls[run % calls.size()]);
    if (run >= warmup) {
      times.push_back(method.last_run_ns());
    }
    if (run == 0 && flags.has("outputs")) {
      std::ofstream file(flags.text("outputs"), std::ios::binary);
      write_call(file, outputs);
      close_file(file, flags.text("outputs"));
    }
  }
  const int64_t peak_bytes = peak_resident_bytes();
  std::cout << kMark << R"({"threads": )" << threads << R"(, "load_ns": )" << method.load_ns()
            << R"(, "peak_resident_bytes": )" << peak_bytes << R"(, "run_ns": [)";
  for (size_t at = 0; at < times.size(); ++at) {
    std::cout << (at == 0 ? "" : ", ") << times[at];
  }
  std::cout << "]}\n";
}

void run_traced(const Flags& flags, const std::vector<Call>& calls, size_t threads) {
  ETDumpGen tracer;
  std::optional<FileDataSink> tensors;
  if (flags.has("tensors")) {
    auto sink = FileDataSink::create(flags.text("tensors").c_str());
    check(sink.error(), "opening the file of tensors");
    tracer.set_data_sink(&tensors.emplace(std::move(*sink)));
    tracer.set_event_tracer_debug_level(executorch::runtime::EventTracerDebugLogLevel::kIntermediateOutputs);
  }
  run_timed(flags, calls, threads, &tracer);
  const auto dump = tracer.get_etdump_data();
  std::ofstream file(flags.text("dump"), std::ios::binary);
  file.write(static_cast<const char*>(dump.buf), static_cast<std::streamsize>(dump.size));
  close_file(file, flags.text("dump"));
}

void run(const Flags& flags) {
  if (flags.has("describe")) {
    print_processor(std::cout);
    std::cout << kMark << R"({"has_sme": )" << std::boolalpha << has_sme() << "}\n";
    return;
  }
  executorch::runtime::runtime_init();
  const size_t threads = choose_threads(flags);
  const auto calls = flags.has("inputs") ? read_calls(flags.text("inputs")) : std::vector<Call>(1);
  if (flags.has("afresh")) {
    run_afresh(flags, calls);
  } else if (flags.has("dump")) {
    run_traced(flags, calls, threads);
  } else {
    run_timed(flags, calls, threads, nullptr);
  }
}

}  // namespace
}  // namespace runner

int main(int argc, char** argv) {
  try {
    runner::run(runner::Flags({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::cerr << "RunnerError: " << error.what() << '\n';
    return 1;
  }
}
