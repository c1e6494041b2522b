// Turns kernel source into a shared library with the host's compiler. No shell is involved.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "modules.hpp"

namespace hipbuf::sim::detail {

inline constexpr const char* language_text =
#include "language.inc"
    ;

/// What a run-time compiler provides beside the language, and the way into each kernel.
inline constexpr const char* run_time_text = R"text(
#include <math.h>
extern "C" int printf(const char*, ...);
template <class A, class B> constexpr auto min(A a, B b) -> decltype(a + b) { return b < a ? b : a; }
template <class A, class B> constexpr auto max(A a, B b) -> decltype(a + b) { return a < b ? b : a; }
#define __HIPCC_RTC__ 1
#define __builtin_trap() throw 0

template <class P> P hipbuf_sim_argument(const void* bytes) {
  alignas(P) char copy[sizeof(P)];
  return *static_cast<P*>(__builtin_memcpy(copy, bytes, sizeof(P)));
}
template <auto Kernel, class First, class... Rest, class... Loaded>
void hipbuf_sim_load(void (*)(First, Rest...), void* const* arguments, const Loaded&... loaded) {
  const First next = hipbuf_sim_argument<First>(*arguments);
  if constexpr (sizeof...(Rest) == 0) Kernel(loaded..., next);
  else hipbuf_sim_load<Kernel>(static_cast<void (*)(Rest...)>(nullptr), arguments + 1, loaded..., next);
}
template <class... P> constexpr unsigned hipbuf_sim_sizes[] = {sizeof(P)..., 0};
template <auto Kernel, class... P>
constexpr hipbuf::sim::detail::kernel_entry hipbuf_sim_entry(const char* name, void (*)(P...)) {
  return {name, hipbuf_sim_sizes<P...>, [](void* const* arguments, const hipbuf::sim::detail::kernel_thread* thread) {
    hipbuf::sim::detail::become(thread);
    if constexpr (sizeof...(P) == 0) Kernel();
    else hipbuf_sim_load<Kernel>(static_cast<void (*)(P...)>(nullptr), arguments);
  }};
}
)text";

class scratch_folder {
 public:
  scratch_folder() : path_(temporary_name()) {
    require(mkdtemp(path_.data()) != nullptr, hipErrorUnknown, "the simulator cannot make a temporary folder");
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

  void write(const std::string& name, const std::string& text) const {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path(), ignored);
    std::ofstream file(*this / name, std::ios::binary);
    require(static_cast<bool>(file << text << std::flush), hipErrorUnknown,
            "the simulator cannot write to its temporary folder");
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(*this / name, std::ios::binary).rdbuf();
    return text.str();
  }

 private:
  std::string path_;
};

/// Runs the compiler that HIPBUF_SIM_CXX names, or else `c++`. Tells whether it succeeded, and what it printed.
inline bool run_compiler(const scratch_folder& folder, std::vector<std::string> arguments, std::string& log) {
  const char* const chosen = std::getenv("HIPBUF_SIM_CXX");
  std::string compiler = chosen != nullptr && *chosen != '\0' ? chosen : "c++";
  std::vector<char*> words{compiler.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::string log_path = folder / "log";
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int problem = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) {
    log = "the simulator cannot run the compiler \"" + compiler + "\" (" + std::generic_category().message(problem) +
          "); set HIPBUF_SIM_CXX to one";
    return false;
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  log = folder.read("log");
  return status == 0;
}

/// Differs whenever the same source might give other code: with the host's compiler, or with the simulator.
inline std::string compiler_identity() {
  std::string version;
  try {
    run_compiler(scratch_folder(), {"--version"}, version);
  } catch (const refusal& r) {
    version = r.reason;
  }
  return version + std::to_string(std::hash<std::string>{}(std::string(language_text) + run_time_text));
}

struct compilation {
  std::string source;
  std::map<std::string, std::string> headers;
  std::vector<std::string> expressions;
  std::string log;
  std::string code;  ///< Empty until it has compiled.

  bool run(const std::vector<std::string>& options) {
    const scratch_folder folder;
    for (const auto& [name, text] : headers) folder.write("include/" + name, text);
    // Each library has its own threadIdx and the like, which lets it be unloaded.
    folder.write("prelude.hpp", std::string("#define HIPBUF_SIM_SHARED\n") + language_text + run_time_text);
    folder.write("source/program.cpp", source + kernel_table());

    std::vector<std::string> arguments{"-std=c++17",  "-O1",
                                       "-shared",     "-fPIC",
                                       "-pipe",       "-nostdinc++",
                                       "-Wl,-z,defs", "-fvisibility=hidden",
                                       "-include",    folder / "prelude.hpp",
                                       "-I",          folder / "include"};
    for (const std::string& option : options) {
      if (!option.starts_with("--offload-arch=") && !option.starts_with("--gpu-architecture=")) {
        arguments.push_back(option);
      }
    }
    arguments.insert(arguments.end(), {folder / "source/program.cpp", "-o", folder / "program.so"});
    if (run_compiler(folder, arguments, log)) code = folder.read("program.so");
    return !code.empty();
  }

 private:
  /// A kernel's lowered name is its name expression.
  [[nodiscard]] std::string kernel_table() const {
    std::string text =
        "\n\n#line 1 \"name expressions\"\nextern \"C\" __attribute__((visibility(\"default\"))) "
        "const hipbuf::sim::detail::kernel_entry hipbuf_sim_kernels[] = {\n";
    for (const std::string& e : expressions) {
      text.append("hipbuf_sim_entry<(").append(e).append(")>(R\"name(").append(e);
      text.append(")name\", ").append(e).append("),\n");
    }
    return text + "{}};\n";
  }
};

}  // namespace hipbuf::sim::detail
