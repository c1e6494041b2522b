// Turns kernel source into a shared library with the host's compiler. No shell is involved.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <sstream>

#include "modules.hpp"

namespace hipbuf::inline HIPBUF_RELEASE::sim::detail {

inline constexpr const char* language_text =
#include "generated/language.inc"
    ;

/// What a run-time compiler provides beside the language, and the way into each kernel. It keeps to C++11.
inline constexpr const char* run_time_text = R"text(
#include <math.h>
extern "C" int printf(const char*, ...);
#define __HIPCC_RTC__ 1
#define __builtin_trap() throw 0

using hipbuf_sim_kernel = hipbuf::sim::detail::kernel_entry;

template <class P> struct hipbuf_sim_parameter {
  static constexpr unsigned size = sizeof(P), alignment = alignof(P);
  static P load(const void* bytes) {
    alignas(P) char copy[size];
    return static_cast<P&&>(*static_cast<P*>(__builtin_memcpy(copy, bytes, size)));
  }
};
template <class P> struct hipbuf_sim_parameter<P&> : hipbuf_sim_parameter<P*> {
  static P& load(const void* bytes) { return *hipbuf_sim_parameter<P*>::load(bytes); }
};

template <unsigned Count, unsigned... I> struct hipbuf_sim_caller : hipbuf_sim_caller<Count - 1, Count - 1, I...> {};
template <unsigned... I> struct hipbuf_sim_caller<0, I...> {
  template <class... P> static void call(void (*kernel)(P...), void* const* arguments) {
    kernel(hipbuf_sim_parameter<P>::load(arguments[I])...);
  }
};

template <class Pointer, Pointer Kernel, class... P> struct hipbuf_sim_thunk {
  static const unsigned sizes[sizeof...(P) + 1], alignments[sizeof...(P) + 1];
  static void run(void* const* arguments, const hipbuf::sim::detail::kernel_thread* thread) {
    hipbuf::sim::detail::become(thread);
    hipbuf_sim_caller<sizeof...(P)>::call(Kernel, arguments);
  }
};
template <class Pointer, Pointer Kernel, class... P>
const unsigned hipbuf_sim_thunk<Pointer, Kernel, P...>::sizes[sizeof...(P) + 1] = {hipbuf_sim_parameter<P>::size..., 0};
template <class Pointer, Pointer Kernel, class... P>
const unsigned hipbuf_sim_thunk<Pointer, Kernel, P...>::alignments[sizeof...(P) + 1] = {
    hipbuf_sim_parameter<P>::alignment..., 0};

template <class Pointer, Pointer Kernel, class... P>
constexpr hipbuf_sim_kernel hipbuf_sim_entry(const char* name, void (*)(P...)) {
  return {name, hipbuf_sim_thunk<Pointer, Kernel, P...>::sizes, hipbuf_sim_thunk<Pointer, Kernel, P...>::alignments,
          hipbuf_sim_thunk<Pointer, Kernel, P...>::run};
}
template <class... P> auto hipbuf_sim_pointer(void (*kernel)(P...)) -> decltype(kernel);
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

inline std::string variable_text(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Runs the compiler that HIPBUF_SIM_CXX names, or else `c++`. Tells what it printed, and false if it is known to have
/// failed: a process that ignores SIGCHLD, or reaps its children elsewhere, learns only that it has ended.
inline bool run_compiler(const scratch_folder& folder, std::vector<std::string> arguments, std::string& log) {
  std::string compiler = variable_text("HIPBUF_SIM_CXX");
  if (compiler.empty()) compiler = "c++";
  std::vector<char*> words{compiler.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::string log_path = folder / "log";
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // The compiler waits for children of its own, so it must not inherit an ignored SIGCHLD.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int problem = posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) {
    log = "the simulator cannot run the compiler \"" + compiler + "\" (" + std::generic_category().message(problem) +
          "); set HIPBUF_SIM_CXX to one";
    return false;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  log = folder.read("log");
  return status == 0;
}

/// Differs whenever the same source might give other code: with the host's compiler, or with the simulator.
inline std::string compiler_identity() {
  static std::mutex lock;
  static auto* const known = new std::pair<std::string, std::string>;  // what chose the compiler, and its identity
  const std::string choice = variable_text("HIPBUF_SIM_CXX") + '\n' + variable_text("PATH");
  const std::lock_guard held(lock);
  if (known->first == choice) return known->second;
  std::string version;
  try {
    run_compiler(scratch_folder(), {"--version"}, version);
  } catch (const refusal& r) {
    version = r.reason;
  }
  version += variable_text("HIPBUF_SIM_CXX");
  *known = {choice, version + std::to_string(std::hash<std::string>{}(std::string(language_text) + run_time_text))};
  return known->second;
}

/// Whether a linker got to the end of it, where the section table is.
inline bool is_whole_library(const std::string& code) {
  Elf64_Ehdr header{};
  code.copy(reinterpret_cast<char*>(&header), sizeof header);
  return code.starts_with(ELFMAG) && header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize <= code.size();
}

/// The functions with C linkage that a whole library exports.
inline std::vector<std::string> exported_c_functions(const std::string& code) {
  const auto read = [&]<class T>(T& to, std::size_t offset) {
    code.copy(reinterpret_cast<char*>(&to), sizeof to, offset);
  };
  std::vector<std::string> names;
  Elf64_Ehdr header{};
  read(header, 0);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr symbols{}, strings{};
    read(symbols, header.e_shoff + i * sizeof symbols);
    if (symbols.sh_type != SHT_DYNSYM) continue;
    read(strings, header.e_shoff + symbols.sh_link * sizeof strings);
    for (std::size_t offset = 0; offset < symbols.sh_size; offset += sizeof(Elf64_Sym)) {
      Elf64_Sym entry{};
      read(entry, symbols.sh_offset + offset);
      const char* const name = &code.at(strings.sh_offset + entry.st_name);
      if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF && name[0] != '_')
        names.emplace_back(name);
    }
  }
  return names;
}

struct compilation {
  std::string source;
  std::map<std::string, std::string> headers;
  std::vector<std::string> expressions;
  std::string log;
  std::string code;  ///< Empty until it has compiled.

  /// With no name expression, a first pass finds the kernels that are `extern "C"`, and their names serve.
  bool run(const std::vector<std::string>& options) {
    if (!expressions.empty()) return compile(options, "");
    if (!compile(options, "#undef __global__\n#define __global__ __attribute__((__visibility__(\"default\")))\n"))
      return false;
    expressions = exported_c_functions(code);
    return expressions.empty() || compile(options, "");
  }

 private:
  bool compile(const std::vector<std::string>& options, const char* more_prelude) {
    code.clear();
    const scratch_folder folder;
    for (const auto& [name, text] : headers) folder.write("include/" + name, text);
    // Each library has its own threadIdx and the like, which lets it be unloaded. As a system header, the prelude may
    // use inline variables under any standard and warnings.
    folder.write("prelude.hpp", std::string("#pragma GCC system_header\n#define HIPBUF_SIM_SHARED\n") + language_text +
                                    run_time_text + more_prelude);
    folder.write("source/program.cpp", source + kernel_table());

    std::vector<std::string> arguments{"-std=c++17",  "-O1",
                                       "-shared",     "-fPIC",
                                       "-pipe",       "-nostdinc++",
                                       "-Wl,-z,defs", "-fvisibility=hidden",
                                       "-include",    folder / "prelude.hpp",
                                       "-I",          folder / "include"};
    // As on AMD, the flags of this variable come before the caller's.
    std::istringstream appended(variable_text("HIPRTC_COMPILE_OPTIONS_APPEND"));
    for (std::string word; appended >> word;) arguments.push_back(word);
    for (const std::string& option : options) {
      if (!option.starts_with("--offload-arch=") && !option.starts_with("--gpu-architecture=")) {
        arguments.push_back(option);
      }
    }
    arguments.insert(arguments.end(), {folder / "source/program.cpp", "-o", folder / "program.so"});
    if (run_compiler(folder, arguments, log)) code = folder.read("program.so");
    if (!is_whole_library(code)) code.clear();
    return !code.empty();
  }

  /// A kernel's lowered name is its name expression. The source's macros may have taken any plain word.
  [[nodiscard]] std::string kernel_table() const {
    std::string text =
        "\n\n#line 1 \"name expressions\"\nextern \"C\" __attribute__((__visibility__(\"default\"))) "
        "const hipbuf_sim_kernel hipbuf_sim_kernels[] = {\n";
    for (const std::string& e : expressions) {
      text.append("hipbuf_sim_entry<decltype(hipbuf_sim_pointer(").append(e).append(")), ").append(e);
      text.append(" >(R\"name(").append(e);
      text.append(")name\", ").append(e).append("),\n");
    }
    return text + "{}};\n";
  }
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::sim::detail
