# shellcheck shell=bash
# What examples/run, tests/run and tests/self-test share: a build for this machine's GPU, or else for the simulator.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# The GPU whose driver is present, if any.
gpu=none
[[ -e /dev/nvidiactl ]] && gpu=nvidia
[[ -e /dev/kfd ]] && gpu=amd

# build_here SOURCE NAME [CMAKE_OPTION...]: builds, and sets $build to the folder and $platform to what it is for.
# Each kind of GPU has its own folder, since the login and compute nodes of a cluster share the checkout.
build_here() {
  build=$root/build-local/$gpu/$2
  local options=(-DHIPBUF_PLATFORM=sim -DCMAKE_BUILD_TYPE=None)
  [[ $gpu == none ]] || options=(-DHIPBUF_PLATFORM=auto -Dhipbuf_last_resort=sim -DCMAKE_BUILD_TYPE=Release)
  [[ $gpu == nvidia ]] && options+=(-DCMAKE_CUDA_ARCHITECTURES="${CUDAARCHS:-native}")
  HIP_PLATFORM=${gpu/none/} cmake -S "$1" -B "$build" --no-warn-unused-cli "${options[@]}" "${@:3}" || return
  platform=$(sed -n 's/^hipbuf_PLATFORM:INTERNAL=//p' "$build/CMakeCache.txt")
  cmake --build "$build" --parallel "$jobs"
}

# Says what the programs ran on.
ran_on() {
  case $platform/$gpu in
    sim/none) echo "the simulator, not a GPU: this machine has none" ;;
    sim/*) echo "the simulator, not a GPU, although this machine has one (is HIP installed?)" ;;
    amd/*) echo "an AMD GPU" ;;
    nvidia/*) echo "an NVIDIA GPU" ;;
  esac
}

# How many tests to run at once. On a GPU they would compete for its memory.
test_jobs() { [[ $platform == sim ]] && echo "$jobs" || echo 1; }
