#include <sys/resource.h>

#include <csignal>
#include <hipbuf/detail/rtc/disk_cache.hpp>
#include <thread>

#include "rtc/scratch.hpp"
#include "support/testing.hpp"

namespace disk_cache_test {

namespace fs = std::filesystem;
using hipbuf::detail::rtc::disk_cache;
using rtc_testing::scratch;
using testing::scoped_variable;

struct fixture {
  /// Makes every entry an hour older, since file times are too coarse to order what one test does.
  void let_time_pass() const {
    for (const fs::path& file : root.files())
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }

  scratch root;
  disk_cache cache{root.path() / "not yet made", 3500};
  std::string kilobyte = std::string(1000, 'x');
};

TEST_CASE_METHOD(fixture, "a stored value comes back for its key alone") {
  const std::string value("a\0b", 3);
  CHECK_FALSE(cache.load("key"));
  cache.store("key", value);
  CHECK(cache.load("key") == value);
  fs::rename(root.files().at(0), cache.folder() / hipbuf::detail::rtc::digest("other"));  // as if the two collided
  CHECK_FALSE(cache.load("other"));
}

TEST_CASE_METHOD(fixture, "an entry that is cut short or changed at any byte is a miss") {
  cache.store("key", "value");
  const fs::path file = root.files().at(0);
  const std::string entry = hipbuf::detail::rtc::read_file(file).value_or("");
  REQUIRE(entry.size() > 8);
  for (std::size_t i = 0; i != entry.size(); ++i) {
    std::string changed = entry;
    changed[i] ^= 0x40;
    for (const std::string& damaged : {changed, entry.substr(0, i)}) {
      root.write(file, damaged);
      CHECK_FALSE(cache.load("key"));
    }
  }
  cache.store("key", "value");
  CHECK(cache.load("key") == "value");
}

TEST_CASE_METHOD(fixture, "whatever has taken an entry's place is a miss, and is replaced alone") {
  cache.store("key", "value");
  const fs::path file = root.files().at(0), moved = root.path() / "moved";
  cache.store("other", "value");
  let_time_pass();
  fs::rename(file, moved);
  SECTION("a file too large to read") {
    fs::copy(moved, file);
    fs::resize_file(file, std::uintmax_t{1} << 38);  // sparse
  }
  SECTION("a FIFO") { REQUIRE(mkfifo(file.c_str(), 0600) == 0); }
  SECTION("a folder") { root.write(file / "inside", "text"); }
  SECTION("a link to an entry") { fs::create_symlink(moved, file); }
  SECTION("a link to a folder") { fs::create_directory_symlink(root.path(), file); }
  SECTION("a link to a device") { fs::create_symlink("/dev/zero", file); }
  CHECK_FALSE(cache.load("key"));
  cache.store("key", "new");
  CHECK(cache.load("key") == "new");
  CHECK(cache.load("other") == "value");
  CHECK(fs::exists(moved));
}

TEST_CASE_METHOD(fixture, "the least recently used entries go when the cache is full") {
  for (const char* key : {"a", "b", "c"}) {
    cache.store(key, kilobyte);
    let_time_pass();
  }
  CHECK(cache.load("a"));
  cache.store("d", kilobyte);
  cache.store("too large", std::string(4000, 'x'));
  CHECK(root.files().size() == 3);
  for (const char* key : {"a", "c", "d"}) CHECK(cache.load(key));
}

TEST_CASE_METHOD(fixture, "the draft of a killed writer is never read, and ages out") {
  cache.store("a", kilobyte);
  const fs::path draft = cache.folder() / "draft-killed";
  fs::rename(root.files().at(0), draft);
  CHECK_FALSE(cache.load("a"));
  let_time_pass();
  for (const char* key : {"a", "b", "c"}) cache.store(key, kilobyte);
  CHECK_FALSE(fs::exists(draft));
}

TEST_CASE_METHOD(fixture, "the cache leaves alone the other files of the folder that it is pointed at") {
  const fs::path bystander = root.write("not yet made/results.dat", std::string(5000, 'x'));
  let_time_pass();
  cache.store("a", kilobyte);
  CHECK(cache.load("a"));
  CHECK(fs::exists(bystander));
}

TEST_CASE_METHOD(fixture, "the cache is private, and a folder that others can enter is not used") {
  cache.store("a", "value");
  CHECK(fs::status(cache.folder()).permissions() == fs::perms::owner_all);
  fs::permissions(cache.folder(), fs::perms::others_write, fs::perm_options::add);
  CHECK_FALSE(cache.load("a"));
  cache.store("b", "value");
  CHECK(root.files().size() == 1);
}

TEST_CASE_METHOD(fixture, "a disk that is full or cannot be written leaves nothing behind") {
  const disk_cache blocked(root.write("a file", "") / "below", 3500);
  blocked.store("a", kilobyte);
  CHECK_FALSE(blocked.load("a"));

  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit tight{500, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const int limited = setrlimit(RLIMIT_FSIZE, &tight);
  cache.store("a", kilobyte);
  (void)setrlimit(RLIMIT_FSIZE, &usual);
  (void)std::signal(SIGXFSZ, handler);
  REQUIRE(limited == 0);
  CHECK(fs::is_empty(cache.folder()));
}

TEST_CASE_METHOD(fixture, "readers never miss an entry that others are rewriting") {
  const disk_cache roomy(root.path(), 1 << 20);
  roomy.store("key", kilobyte);
  std::atomic<int> wrong{0};
  const auto work = [&] {
    for (int i = 0; i != 50; ++i) {
      roomy.store("key", kilobyte);
      if (roomy.load("key") != kilobyte) ++wrong;
    }
  };
  std::thread other(work);
  work();
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE("variables move the cache or turn it off") {
  const auto root = [](const char* chosen, const char* xdg, const char* home, const char* limit = "") {
    const scoped_variable a("HIPBUF_CACHE_DIR", chosen), b("XDG_CACHE_HOME", xdg), c("HOME", home);
    const scoped_variable d("HIPBUF_CACHE_LIMIT", limit);
    return disk_cache::from_environment({}).folder().parent_path();
  };
  CHECK(root("/chosen", "/xdg", "/home") == "/chosen");
  CHECK(root("", "/xdg", "/home") == "/xdg/hipbuf");
  CHECK(root("", "relative", "/home") == "/home/.cache/hipbuf");
  CHECK(root("", "", "").empty());
  for (const char* off : {"off", "OFF", " Off\t", "off\r"}) CHECK(root(off, "/xdg", "/home").empty());
  CHECK(root("offline/cache", "", "") == "offline/cache");
  CHECK(root("/chosen", "", "", "0").empty());
  CHECK_THROWS_AS(root("/chosen", "", "", "lots"), hipbuf::usage_error);
}

}  // namespace disk_cache_test
