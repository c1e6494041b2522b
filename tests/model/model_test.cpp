// Runs random programs that draw from every feature at once, and compares their buffers with vectors on the host.
// For a long run, set HIPBUF_TEST_FIRST_SEED and HIPBUF_TEST_SEEDS.
#include "steps.hpp"

namespace model_test {

#ifdef HIPBUF_SIMULATOR
void fail_soon(std::size_t call) { hipbuf::sim::fail_call(call); }
bool stop_failing() {
  hipbuf::sim::stop_failing();
  return !hipbuf::sim::failed_call().empty();
}
std::string failed_call() { return " " + std::string(hipbuf::sim::failed_call()); }
auto live_resources() { return hipbuf::sim::live(); }
#else
void fail_soon(std::size_t /*call*/) {}
bool stop_failing() { return false; }
std::string failed_call() { return ""; }
int live_resources() { return 0; }
#endif

/// A step may throw only for a cause, and may then have spoiled only the buffers that it was working on.
void take_step(program& p) {
  const testing::reported_errors reported;
  // With two devices, a failure to go back to the one before would leave the thread on the wrong one.
  const bool injects = p.devices() == 1 && p.one_in(12);
  const std::size_t evictions = p.evictions;
  if (injects) fail_soon(1 + p.below(25));
  std::optional<std::string> thrown;
  bool has_cause = false;
  try {
    p.step();
  } catch (const hipbuf::out_of_memory& e) {
    thrown = e.what();
    has_cause = testing::contains(*thrown, "limit");
  } catch (const hipbuf::hazard_error& e) {
    thrown = e.what();
    has_cause = p.evictions != evictions;
  } catch (const hipbuf::error& e) {
    thrown = e.what();
  }
  const bool failed = injects && stop_failing();
  CAPTURE(thrown.value_or(""), reported.text(), failed);
  if (!failed && (!reported.text().empty() || (thrown && !has_cause)))
    FAIL("an error with no cause came after" << p.history);
  if (failed) p.history += " fails" + failed_call();
  if (!thrown) return;
  p.history += " throws";
  INFO(p.history);
  p.wait_for_all();
  for (slot* x : p.touched) x->drop();
}

TEST_CASE("random programs of every feature give the values that the host does", "[long-waits]") {
  const auto setting = [](const char* name, std::size_t usual) {
    return hipbuf::detail::number_from_environment(name, {}).value_or(usual);
  };
  const std::size_t first = setting("HIPBUF_TEST_FIRST_SEED", 1);
  const std::size_t seeds = setting("HIPBUF_TEST_SEEDS", testing::sized(12, 1));
  std::size_t comparisons = 0, replays = 0, evictions = 0;
  for (std::size_t seed = first; seed < first + seeds; ++seed) {
    CAPTURE(seed);
    hipbuf::shutdown();
    const auto before = live_resources();
    std::string history;
    {
      program p(static_cast<unsigned>(seed));
      for (std::size_t step = 0; step < testing::sized(500, 250); ++step) {
        CAPTURE(step);
        take_step(p);
      }
      for (slot& x : p.slots) p.verify(x);
      comparisons += p.comparisons;
      replays += p.replays;
      evictions += p.evictions;
      history = p.history;
    }
    hipbuf::shutdown();
    if (live_resources() != before) FAIL("something has leaked after" << history);
  }
  CHECK((comparisons > 20 * seeds && replays >= seeds && evictions >= seeds / 2));
}

}  // namespace model_test
