// Races contenders against each other under Google Benchmark, and brings the program's main.
//
// Hosts drift, so each round runs every contender once, starting with a different one, and the medians are compared.
// A benchmark's counters are those medians in seconds, and its label says whether its targets were met.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <hipbuf/hipbuf.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace harness {

/// The host's time for each of `repeats` calls of `action`, with one call of `finish` after them.
template <class Action, class Finish>
double seconds(int repeats, Action action, Finish finish) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) action();
  finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

template <class Action>
double seconds(int repeats, Action action) {
  return seconds(repeats, action, [] {});
}

struct contender {
  std::string name;
  std::function<double()> sample;  ///< Does the work, and gives its time.
};

/// A contender that queues `work` that many times, and then waits.
inline contender on_stream(const char* name, int repeats, const hipbuf::stream& s, std::function<void()> work) {
  return {name, [=, &s] { return seconds(repeats, work, [&] { hipbuf::check(hipStreamSynchronize(s.native())); }); }};
}

inline bool wrong_result = false;

/// One benchmark in progress.
class trial {
 public:
  explicit trial(benchmark::State& state) : state_(state) {}

  /// The median of each contender, after a warm-up. The first is the one that the benchmark's own time is of.
  std::map<std::string, double> race(const std::vector<contender>& contenders) {
    std::vector<std::vector<double>> samples(contenders.size());
    for (const contender& c : contenders) c.sample();
    std::size_t round = 0;
    while (state_.KeepRunning()) {
      for (std::size_t k = 0; k < contenders.size(); ++k) {
        const std::size_t i = (k + round) % contenders.size();
        samples[i].push_back(contenders[i].sample());
      }
      state_.SetIterationTime(samples[0][round++]);
    }
    std::map<std::string, double> medians;
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      std::sort(samples[i].begin(), samples[i].end());
      figure(contenders[i].name, medians[contenders[i].name] = samples[i][round / 2]);
    }
    return medians;
  }

  /// For a benchmark that only sums others up.
  void race_nothing() {
    while (state_.KeepRunning()) state_.SetIterationTime(0);
  }

  void figure(const std::string& name, double value) { state_.counters[name] = value; }
  void note(const std::string& text) { state_.SetLabel(label_ += "[" + text + "]"); }

  void at_least(const char* what, double value, double target) { judge(what, value, ">=", target, value >= target); }
  void at_most(const char* what, double value, double target) { judge(what, value, "<=", target, value <= target); }

  /// A wrong result fails the program. A missed target does not: it is a figure to report.
  void verify(bool right) {
    if (right) return;
    wrong_result = true;
    note("WRONG RESULT");
  }

 private:
  void judge(const char* what, double value, const char* relation, double target, bool met) {
    note(hipbuf::detail::format("%s %.3f %s %.3f %s", what, value, relation, target, met ? "met" : "MISSED"));
  }

  benchmark::State& state_;
  std::string label_;
};

/// Registers a benchmark that races for that many rounds.
inline void add(const std::string& name, int rounds, const std::function<void(trial&)>& body) {
  const auto run = [body](benchmark::State& state) {
    trial t(state);
    body(t);
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(rounds)->UseManualTime()->Unit(benchmark::kMicrosecond);
}

/// Each program defines this, and calls `add` from it.
void add_benchmarks();

}  // namespace harness

// NOLINTNEXTLINE(misc-definitions-in-headers): each program includes this header once
int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("device", hipbuf::device::current().name());
  benchmark::AddCustomContext("platform", std::string(hipbuf::platform()));
  harness::add_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return harness::wrong_result ? 1 : 0;
} catch (const std::exception& e) {
  std::fprintf(stderr, "%s\n", e.what());
  return 1;
}
