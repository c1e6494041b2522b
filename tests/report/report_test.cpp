// Who holds the memory.
#include "support/resources.hpp"

namespace report_test {

using bytes = hipbuf::device_buffer<char>;
using testing::contains;

TEST_CASE("the report gives live bytes by line, the largest first, for every source") {
  CHECK(to_string(hipbuf::memory_report()) == "no memory is held\n");
  const hipbuf::stream s;
  std::vector<bytes> several;
  const unsigned first_line = __LINE__ + 1;
  while (several.size() < 3) several.push_back(bytes(3000, s));  // NOLINT(modernize-use-emplace): it hides the line
  const bytes plain(5000);
  const hipbuf::pinned_buffer<int> pinned(1000);
  const bytes theirs(300, s, hipbuf::resource(testing::recording_resource()));
  const bytes adopted = hipbuf::adopt(testing::raw_allocation<char>(20), 20);
  (void)bytes(99'999);

  const std::vector<hipbuf::memory_holder> report = hipbuf::memory_report();
  const std::size_t expected[] = {9000, 5000, 4000, 300, 20};
  REQUIRE(report.size() == std::size(expected));
  for (unsigned i = 0; i < report.size(); ++i) {
    CHECK(report[i].file.ends_with("report_test.cpp"));
    CHECK(report[i].line == first_line + i);
    CHECK(report[i].bytes == expected[i]);
    CHECK(report[i].buffers == (i == 0 ? 3 : 1));
    CHECK(report[i].device == (i == 2 ? -1 : s.device().id()));
  }
  CHECK(contains(to_string(report), "in 3 buffers on device 0, from "));
}

TEST_CASE("the report keeps each line's peak, also after its memory is freed") {
  std::vector<bytes> held;
  const unsigned line = __LINE__ + 1;
  while (held.size() < 3) held.push_back(bytes(1111));  // NOLINT(modernize-use-emplace): it hides the line
  held.pop_back();
  REQUIRE(hipbuf::memory_report().size() == 1);
  CHECK(hipbuf::memory_report()[0].bytes == 2222);
  held.clear();
  std::vector<hipbuf::memory_holder> all = hipbuf::memory_report(hipbuf::report_lines::all);
  std::erase_if(all, [&](const hipbuf::memory_holder& h) { return h.line != line; });
  REQUIRE(all.size() == 1);
  CHECK(all[0].bytes == 0);
  CHECK(all[0].peak_bytes == 3333);
  CHECK(all[0].made == 3);
}

TEST_CASE("a buffer that grows or is released is accounted for") {
  const hipbuf::stream s;
  bytes buffer(100, s);
  buffer.resize_async(101, s);
  REQUIRE(hipbuf::memory_report().size() == 1);
  CHECK(hipbuf::memory_report()[0].bytes == 200);
  buffer = bytes(8);
  hipbuf::check(hipFree(buffer.release()));
  CHECK(hipbuf::memory_report().empty());
}

TEST_CASE("out_of_memory names the largest holders") {
  const hipbuf::stream s;
  hipbuf::memory_pool pool({.limit = 1 << 16});
  const std::string line = "report_test.cpp:" + std::to_string(__LINE__ + 1);
  const bytes holder(40'000, s, pool);
  CHECK_REFUSED(hipbuf::out_of_memory, line, bytes(40'000, s, pool));
  CHECK_REFUSED(hipbuf::out_of_memory, line, bytes(std::size_t{1} << 50));
}

TEST_CASE("memory that a pool passes to another pool or to a resource's buffer counts once") {
  const hipbuf::stream s;
  hipbuf::memory_pool inner;
  hipbuf::memory_pool outer({.limit = 1 << 16, .upstream = inner});
  {
    const bytes stacked(3000, s, outer);
    const bytes direct(500, s, hipbuf::resource(inner));
    const std::vector<hipbuf::memory_holder> report = hipbuf::memory_report();
    REQUIRE(report.size() == 2);
    CHECK(report[0].bytes == 3000);
    CHECK(report[1].bytes == 500);
  }
  outer.trim();
  CHECK(hipbuf::memory_report().empty());
}

}  // namespace report_test
