// The simulator: the part of HIP that hipbuf and ordinary programs use, on the CPU. See docs/simulator.md.
// Unlike ROCm's header of this name it brings the kernel language too, since here every compiler can build kernels.
#pragma once

#define HIPBUF_SIMULATOR 1

#include "sim/controls.hpp"
#include "sim/copies.hpp"
#include "sim/devices.hpp"
#include "sim/errors.hpp"
#include "sim/events.hpp"
#include "sim/graphs.hpp"
#include "sim/launch.hpp"
#include "sim/memory.hpp"
#include "sim/modules.hpp"
#include "sim/numbers.hpp"
#include "sim/occupancy.hpp"
#include "sim/pitched.hpp"
#include "sim/sharing.hpp"
#include "sim/streams.hpp"
#include "sim/symbols.hpp"
#include "sim/vectors.hpp"
#include "sim/virtual_memory.hpp"
#include "sim/warps.hpp"
