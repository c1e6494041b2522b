// Compiling for a named architecture. These use the platform's real compiler and no device, so they run anywhere.
#include <hipbuf/detail/rtc/cache.hpp>
#include <hipbuf/rtc.hpp>
#include <thread>

#include "rtc/declarations.hpp"
#include "rtc/scratch.hpp"
#include "support/testing.hpp"

namespace compiler_test {

namespace rtc = hipbuf::detail::rtc;
using hipbuf::program_options;
using rtc_testing::scratch;
using testing::contains;
using testing::scoped_variable;

const char* architecture() { return hipbuf::platform() == "nvidia" ? "sm_90" : "gfx90a:sramecc+:xnack-"; }

rtc::binary compile(std::string_view text, const program_options& options = {}, const std::string& kernel = "k") {
  const rtc::source program(text, options, {});
  return rtc::compile(program, rtc::include_scan(program), architecture(), std::vector{kernel}, {});
}

/// A kernel `k` whose one parameter has as many bytes as the expression says, which shows what was compiled.
std::string sized_by(const std::string& expression) {
  return "\nstruct sized { char bytes[" + expression + "]; };\n__global__ void k(sized) {}";
}

unsigned size_in(const rtc::binary& b) { return rtc::read_signature(b.code, 0).value_or(rtc::signature()).at(0).size; }

std::string key_of(std::string_view text, const program_options& options) {
  const rtc::source program(text, options, {});
  const rtc::include_scan includes(program);
  return includes.complete() ? rtc::cache_key(program, includes, "a", std::vector<std::string>{"k"}, "1") : "none";
}

rtc::binary compile_all(std::string_view text, const program_options& options,
                        const std::vector<std::string>& kernels) {
  const rtc::source program(text, options, {});
  return rtc::compile(program, rtc::include_scan(program), architecture(), kernels, {});
}

struct opaque;
enum class colour : short {};
enum plain { three = 3 };

TEST_CASE("the compiler describes parameters as the host describes those types") {
  const rtc::binary b = compile(R"(
    struct opaque;
    enum class colour : short {};
    struct triple { int values[3]; };
    template <class T, int Rank>
    __global__ void k(hipbuf::device_span<T> out, hipbuf::device_view<const double, Rank> in,
                      const T* __restrict__, opaque*, const void*, colour, triple, bool, unsigned long long, double) {
      for (std::size_t i : hipbuf::grid_stride(out.size())) out[i] = T(in(i, 0));
    })",
                                {}, "k<float, 2>");
  using declared = void(hipbuf::device_span<float>, hipbuf::device_view<const double, 2>, const float*, opaque*,
                        const void*, colour, std::array<int, 3>, bool, unsigned long long, double);
  CHECK(rtc::read_signature(b.code, 0) == rtc::declared_signature<declared>::get());
  CHECK(b.code.starts_with("\177ELF"));  // machine code, which loads without another compile
}

TEST_CASE("every form of declaration compiles, under each standard and with strict warnings") {
  SKIP_IF(rtc_testing::on_rocm_5, "ROCm 5 finds fewer kernels by name");
  program_options options{.flags = {GENERATE("-std=c++14", "-std=c++17", "-std=c++20")}};
  if (hipbuf::platform() != "nvidia") options.flags.insert(options.flags.end(), {"-Wall", "-Wextra", "-Werror"});
  const rtc::binary b = compile_all(rtc_testing::declarations, options, rtc_testing::declared_kernels());
  const std::size_t simple = rtc_testing::simple_kernels().size();
  for (std::size_t i = 0; i != simple; ++i) {
    CHECK(rtc::read_signature(b.code, i) == rtc::declared_signature<void(int*)>::get());
  }
  CHECK(rtc::read_signature(b.code, simple) == rtc::signature());
  using scalars = void(int*, plain, unsigned long long, bool, wchar_t, std::uint16_t);
  CHECK(rtc::read_signature(b.code, simple + 2) == rtc::declared_signature<scalars>::get());
  using pointers = void(int*, const int* const*, void (*)(int), const std::array<float, 4>*, const opaque*, void*);
  CHECK(rtc::read_signature(b.code, simple + 4) == rtc::declared_signature<pointers>::get());
}

TEST_CASE("a kernel may be overloaded, or have a character in its name") {
  SKIP_IF(rtc_testing::on_rocm_5, "ROCm 5 finds fewer kernels by name");
  const rtc::binary b = compile_all(rtc_testing::awkward_declarations, {}, rtc_testing::awkward_kernels());
  CHECK(std::set(b.symbols.begin(), b.symbols.end()).size() == 3);
  CHECK(rtc::read_signature(b.code, 1) == rtc::declared_signature<void(int*)>::get());
  CHECK_REFUSED(hipbuf::usage_error, "static_cast", compile(rtc_testing::awkward_declarations, {}, "twice"));
}

TEST_CASE("a flag is known by its whole name, and a flag's value is not taken for a flag") {
  const auto flags = [](const std::vector<std::string>& given) {
    return rtc::source("", {.flags = given}, {}).flags("a");
  };
  using words = std::vector<std::string>;
  for (const words& given : {words{"-stdlib=libstdc++"}, words{"--stdlib=libc++"}, words{"-arch_errors_fatal"},
                             words{"--offload-arch-tool=x"}, words{"-Xptxas", "-arch=b"}, words{"-Xclang", "-DX"},
                             words{"-mllvm", "-std=x"}, words{"-include", "-I.h"}}) {
    words expected = flags({});
    expected.insert(expected.end(), given.begin(), given.end());
    CHECK(flags(given) == expected);
  }
  CHECK(flags({"--std=c++17", "--gpu-architecture=b"}).size() == flags({}).size());
  CHECK(flags({"--include-path=/a", "--include-directory", "/b"}) == flags({"-I/a", "-I", "/b"}));
}

TEST_CASE("the last flag for a macro holds, in any spelling") {
  const program_options options{.flags = {"-DF(x)=x", "-UF", "-DG(x)=x", "--define-macro=G=5", "-D H=2", "-DNDEBUG"}};
  const std::string text = "#ifdef F\n#error\n#endif\n#ifdef assert\n__device__ void f() { assert(absent); }\n#endif";
  CHECK(size_in(compile(text + sized_by("G + H"), options)) == 7);
}

TEST_CASE("a compile error has the log, with the user's file name and line") {
  const std::string log = [] {
    try {
      compile("// one\n// two\n__global__ void k() { no_such_thing(); }", {.name = R"(my "odd" file.hip)"});
    } catch (const hipbuf::compile_error& e) {
      return e.log();
    }
    return std::string();
  }();
  CAPTURE(log);
  CHECK((contains(log, R"(my "odd" file.hip:3:)") || contains(log, R"(my "odd" file.hip(3))")));
  CHECK(contains(log, "no_such_thing"));
  CHECK(log.find('\0') == std::string::npos);
}

TEST_CASE("a missing kernel is told apart from one that does not compile") {
  const char* const text = "template <int N> __global__ void k() { static_assert(N > 0, \"too small\"); }";
  CHECK_REFUSED(hipbuf::usage_error, "\"source\" has no kernel absent", compile(text, {}, "absent"));
  CHECK_REFUSED(hipbuf::compile_error, "too small", compile(text, {}, "k<0>"));
}

TEST_CASE("a flag that the compiler rejects is named") {
  CHECK_REFUSED(hipbuf::compile_error, "no-such-flag", compile(sized_by("1"), {.flags = {"--no-such-flag"}}));
}

TEST_CASE("definitions reach the source, even those with the names that the library's text uses") {
  const program_options options{.definitions = {{"T", "unsigned short"}, {"TWICE(x)", "(2 * (x))"}, {"GONE", "1"}},
                                .flags = {"-DRank=5", "-D", "size", "-UGONE"}};
  CHECK(size_in(compile("#ifdef GONE\n#error\n#endif" + sized_by("sizeof(T) + TWICE(Rank) + size"), options)) == 13);
}

TEST_CASE("a program may ask for an older standard") {
  CHECK(size_in(compile(sized_by("__cplusplus % 100"), {.flags = {"-std=c++17"}})) == 3);
}

TEST_CASE("headers with a byte-order mark and CRLF work, from memory and from folders with odd names") {
  const scratch folder;
  const std::string odd = "it's $(a) `b`; c";
  folder.write(odd + "/sub/outer.h", "\xEF\xBB\xBF#include \"inner.h\"\r\n");
  folder.write(odd + "/sub/inner.h", "#define ON_DISK \\\r\n  4\r\n");
  const program_options options{.include_folders = {folder.path() / odd},
                                .headers = {{"config/sizes.h", "\xEF\xBB\xBF#define IN_MEMORY 30"}}};
  const std::string includes =
      "\xEF\xBB\xBF#include <hipbuf/hipbuf.hpp>\r\n#include <hip/hip_runtime.h>\r\n"
      "#include \"sub/outer.h\"\r\n#include <config/sizes.h>\r";
  CHECK(size_in(compile(includes + sized_by("ON_DISK + IN_MEMORY"), options)) == 34);
}

TEST_CASE("malformed source and options are refused with the cause") {
  const auto refusal = [](const program_options& options, std::string_view text = "") {
    return testing::message_of<hipbuf::usage_error>([&] { (void)hipbuf::program::from_source(text, options); })
        .value_or("");
  };
  CHECK(contains(refusal({}, std::string_view("a\0b", 3)), "NUL"));
  CHECK(contains(refusal({.definitions = {{"A B", "1"}}}), "\"A B\" is not a name for a macro"));
  CHECK(contains(refusal({.definitions = {{"A", "1\n#define B"}}}), "not one line"));
  CHECK(contains(refusal({.flags = {"-I"}}), "-I lacks its value"));
  CHECK(contains(refusal({.headers = {{"../up.h", ""}}}), "../up.h"));
  CHECK(contains(refusal({.kernels = {" "}}), "kernel name is empty"));
}

TEST_CASE("the key changes with all that the compiler is given") {
  const auto key = [](const char* text, const program_options& options, const char* target = "a",
                      const char* kernel = "k", const char* compiler = "1") {
    const rtc::source program(text, options, {});
    return rtc::cache_key(program, rtc::include_scan(program), target, std::vector<std::string>{kernel}, compiler);
  };
  const std::set<std::string> keys{key("x", {}),
                                   key("y", {}),
                                   key("x", {.definitions = {{"A", "1"}}}),
                                   key("x", {.definitions = {{"A", "2"}}}),
                                   key("x", {.flags = {"-a", "-b"}}),
                                   key("x", {.flags = {"-a-b"}}),
                                   key("x", {.headers = {{"h", "1"}}}),
                                   key("x", {.headers = {{"h", "2"}}}),
                                   key("x", {}, "b"),
                                   key("x", {}, "a", "j"),
                                   key("x", {}, "a", "k", "2")};
  CHECK(keys.size() == 11);
  CHECK(keys.contains(key("x", {})));
}

TEST_CASE("the key changes when an included file appears or is edited, however it is included") {
  const scratch folder;
  folder.write("sub/outer.h", "#pragma once\n#include \"../sub/outer.h\"\n#include \"../leaf.h\"");
  const program_options options{.definitions = {{"CHOSEN", "\"leaf.h\""}},
                                .flags = {"-I", folder.path().string()},
                                .headers = {{"memory.h", "#include <other.h>"}}};
  using row = std::pair<std::string, std::string>;
  const auto [text, file] =
      GENERATE(row{"#include \"leaf.h\"", "leaf.h"}, row{" # /* c */ include\\\n<leaf.h>", "leaf.h"},
               row{"#include <sub/outer.h>", "leaf.h"}, row{"#include CHOSEN", "leaf.h"},
               row{"#if __has_include(<leaf.h>)\n#endif", "leaf.h"}, row{"#include \"memory.h\"", "other.h"},
               row{"#import \"leaf.h\"", "leaf.h"}, row{"#include_next <leaf.h>", "leaf.h"},
               row{"%:include \"leaf.h\"", "leaf.h"}, row{"%\\\n:inc\\\r\nlude \"le\\\naf.h\"", "leaf.h"},
               row{"\f#\vinclude\f<leaf.h>", "leaf.h"}, row{"/* a\n b */ # /* c\n d */ include CHOSEN", "leaf.h"},
               row{"\xC2\xA0#include <leaf.h>", "leaf.h"},
               row{"#if defined(__has_include) && __has_\\\ninclude_next (\"leaf.h\")", "leaf.h"},
               row{"#include <sub//../leaf.h>", "leaf.h"}, row{"#warning /*\n#include <leaf.h>\n// */", "leaf.h"},
               row{"auto s = \"/*\", t = R\"(\" /*)\";\n#include <leaf.h>\n// */", "leaf.h"},
               row{"int n = 1'0; auto s = \"'/*\";\n#include <leaf.h>\n// */", "leaf.h"});
  CAPTURE(text);
  std::set<std::string> keys{key_of(text, options)};
  for (const char* content : {"", "1", "2"}) {
    folder.write(file, content);
    keys.insert(key_of(text, options));
  }
  folder.write("unrelated.h", "3");
  keys.insert(key_of(text, options));
  CHECK(keys.size() == 4);
  CHECK(key_of(text, options) != "none");
}

TEST_CASE("a program whose includes cannot be followed has no key") {
  CHECK(key_of("#define H \"a.h\"\n#include H", {}) == "none");
  CHECK(key_of("#define H \"a.h\"\n#include H", {.definitions = {{"H", "\"b.h\""}}}) == "none");
  CHECK(key_of("", {.flags = {"-include", "a.h"}}) == "none");
  CHECK(key_of("// we #include nothing", {}) != "none");
}

TEST_CASE("source that may depend on more than its headers has no key") {
  const char* const text = GENERATE(
      "/* a\n b */ #include H", "\f#include H", "\\u00a0#include H", "#\xC2\xA0include <a.h>", "%:import H",
      "#include CAT(A, B)", "// a\r#include <a.h>", "?\?=include <a.h>", "#inc?\?/\nlude <a.h>", "#inc\\ \nlude <a.h>",
      "#embed \"a.bin\"", "#if __has_embed(\"a.bin\")", "#define HAS __has_include",
      "#define HAS __has_include(\"a.h\")", "#if CAT(__has_, include)(<a.h>)", "#pragma GCC dependency \"a.h\"",
      R"x(_Pragma("clang dependency \"a.h\""))x", R"(asm(".incbin \"a\"");)", R"(__asm__("\n.INCLUDE \"a\"");)",
      R"(asm(".inc" "bin \"a\"");)", R"(asm("\x2eincbin \"a\"");)", "__DATE__", "__TI\\\nME__", "__TIMESTAMP__",
      "CAT(__TI, ME__)", "#include \"../../nowhere/a.h\"", "#include \"/dev/null\"");
  CAPTURE(text);
  CHECK(key_of(text, {}) == "none");
  CHECK(key_of("", {.headers = {{"h", text}}}) == "none");
}

TEST_CASE("definitions that hide a dependency leave no key") {
  CHECK(key_of("", {.flags = {"-DBUILT=__TIME__"}}) == "none");
  CHECK(key_of("#include H", {.definitions = {{"H", "<NAME.h>"}, {"NAME", "a"}}}) == "none");
  CHECK(key_of("#include H", {.definitions = {{"H", "\"a.h\""}}, .headers = {{"h", "%:def\\\nine H <b.h>"}}}) ==
        "none");
}

TEST_CASE("ordinary source has a key") {
  const char* const text = GENERATE(
      "/*\n#include what you use, but not __DATE__\n*/", "// asm(\".incbin\"), __has_include, #embed\r\n",
      "auto s = R\"(a)\"; // we #include nothing", "#ifdef __has_include\n#endif // __has_include",
      "#pragma once\n#pragma unroll\n_Pragma(\"unroll\") int dependency, module, _, time;", "#define CAT(a, b) a##b",
      R"(#define LOAD(t) asm volatile("ld.global." #t " %0, [%1];\n" : "=f"(v.x) : "l"(p));)", "#include <math.h>");
  CAPTURE(text);
  CHECK(key_of(text, {}) != "none");
}

TEST_CASE("only flags that are known to read no file leave a key") {
  for (const char* flag : {"--imacros=a.h", "-Xclang", "-mllvm", "-fprofile-use=a", "-fplugin=a", "--config=a", "-Ba",
                           "-idirafter", "-Wl,a", "-Wa,a", "-gcc-toolchain", "-march=native", "--offload-arch=native",
                           "-fmodules", "-specs=a", "a.cpp", "-Xptxas=-optf=a", "-I-"}) {
    CAPTURE(flag);
    CHECK(key_of("", {.flags = {flag}}) == "none");
  }
  CHECK(key_of("", {.flags = {"-O3", "-ffast-math", "-fno-unroll-loops", "-munsafe-fp-atomics", "-Wall",
                              "-Werror=shadow", "-g", "--use_fast_math", "--maxrregcount=32", "--maxrregcount", "32",
                              "--fmad=false", "-std=c++17", "-Xptxas", "-v", "-DA", "-UB"}}) != "none");
}

TEST_CASE("the key changes when another file comes to stand for a name") {
  const scratch folder;
  folder.write("x/a.h", "1");
  folder.write("y/a.h", "2");
  const program_options options{.include_folders = {folder.path() / "new", folder.path() / "1", folder.path() / "2"}};
  const auto key = [&] { return key_of("#include <a.h>\n#include <stdint.h>", options); };
  std::filesystem::create_directory_symlink("x", folder.path() / "1");
  std::filesystem::create_directory_symlink("y", folder.path() / "2");
  std::set<std::string> keys{key()};
  for (const auto& [from, to] : {std::pair{"1", "3"}, {"2", "1"}, {"3", "2"}}) {
    std::filesystem::rename(folder.path() / from, folder.path() / to);
  }
  CHECK(keys.insert(key()).second);
  folder.write("new/a.h", "3");
  CHECK(keys.insert(key()).second);
  if (hipbuf::platform() == "nvidia") return;
  folder.write("new/features.h", "// the system's <stdint.h> includes this");
  CHECK(keys.insert(key()).second);
}

/// Caches of its own, in memory and on disk.
struct caches {
  unsigned size_from(rtc::binary_cache& cache, const std::string& text, const program_options& options = {}) {
    return size_in(*cache.get(rtc::source(text, options, {}), architecture(), std::vector<std::string>{"k"}, {}));
  }

  scratch disk;
  scoped_variable location{"HIPBUF_CACHE_DIR", disk.path().c_str()};
  rtc::binary_cache first;
  rtc::binary_cache second;
};

TEST_CASE_METHOD(caches, "threads that ask at once compile once") {
  std::vector<unsigned> sizes(8);
  std::vector<std::thread> threads;
  threads.reserve(sizes.size());
  for (unsigned& size : sizes) threads.emplace_back([&] { size = size_from(first, sized_by("7")); });
  for (std::thread& thread : threads) thread.join();
  CHECK(sizes == std::vector(8, 7U));
  CHECK(first.compiles() == 1);
}

TEST_CASE_METHOD(caches, "the disk serves what memory lacks, and a corrupt entry is rebuilt") {
  CHECK(size_from(first, sized_by("7")) == 7);
  CHECK(size_from(second, sized_by("7")) == 7);
  CHECK(second.compiles() == 0);

  REQUIRE(disk.files().size() == 1);
  std::fstream(disk.files()[0], std::ios::in | std::ios::out).seekp(-2000, std::ios::end) << "damage";
  for (int round = 0; round != 2; ++round) {
    second.shut_down();
    CHECK(size_from(second, sized_by("7")) == 7);
    CHECK(second.compiles() == 1);
  }
}

TEST_CASE_METHOD(caches, "the cache in memory drops the least recently used to stay in its limit") {
  const scoped_variable no_disk("HIPBUF_CACHE_DIR", "off");
  size_from(first, sized_by("1"));
  const std::size_t limit = first.bytes() * 5 / 2;
  rtc::binary_cache small(limit);
  for (const char* size : {"1", "2", "1", "3", "1"}) size_from(small, sized_by(size));
  CHECK(small.compiles() == 3);
  size_from(small, sized_by("2"));
  CHECK(small.compiles() == 4);
  CHECK(small.bytes() <= limit);
  CHECK(disk.files().empty());
}

TEST_CASE_METHOD(caches, "flags from the environment never get code that was compiled without them") {
  SKIP_IF(hipbuf::platform() == "nvidia" || rtc_testing::on_rocm_5, "this compiler may not read the variable");
  const char* const variable = "HIPRTC_COMPILE_OPTIONS_APPEND";
  for (const unsigned size : {5U, 6U}) {
    const scoped_variable flags(variable, ("-DAPPENDED=" + std::to_string(size)).c_str());
    CHECK(size_from(first, sized_by("APPENDED")) == size);
    CHECK(size_from(second, sized_by("APPENDED")) == size);
  }
  CHECK(second.compiles() == 0);
  {
    const scoped_variable flags(variable, "-O2 -I/somewhere");
    CHECK(key_of("", {}) == "none");
  }
  const scoped_variable cleared(variable, "");  // AMD would keep the last value of a variable that is only unset
  CHECK(size_from(first, "#ifdef APPENDED\n#error\n#endif" + sized_by("1")) == 1);
}

TEST_CASE("the key changes with AMD's work-group mode") {
  SKIP_IF(hipbuf::platform() == "nvidia", "NVRTC does not read that variable");
  const auto key = [](const char* mode) {
    const scoped_variable variable("GPU_ENABLE_WGP_MODE", mode);
    return key_of("", {});
  };
  CHECK(key("0") != key("1"));
}

TEST_CASE_METHOD(caches, "a header that is reached from the compiler's own folders is not stale") {
  const scratch folder;
  const std::filesystem::path before = std::filesystem::current_path();
  // NVRTC looks in the working folder, and the others keep in-memory headers two below the temporary one.
  std::filesystem::current_path(folder.path());
  const std::string name =
      hipbuf::platform() == "nvidia" ? "a.h" : "../../" + folder.path().filename().string() + "/a.h";
  const program_options options{.headers = {{"memory.h", "#include \"" + name + '"'}}};
  for (const unsigned size : {5U, 6U}) {
    folder.write("a.h", "#define SIZE " + std::to_string(size));
    CHECK(size_from(first, "#include \"memory.h\"" + sized_by("SIZE"), options) == size);
  }
  std::filesystem::current_path(before);
}

TEST_CASE_METHOD(caches, "a program with no key is compiled each time") {
  const scratch folder;
  for (const unsigned size : {5U, 6U}) {
    folder.write("a.h", "#define SIZE " + std::to_string(size));
    CHECK(size_from(first, "#define H <a.h>\n#include H" + sized_by("SIZE"), {.include_folders = {folder.path()}}) ==
          size);
  }
  CHECK(disk.files().empty());
}

}  // namespace compiler_test
