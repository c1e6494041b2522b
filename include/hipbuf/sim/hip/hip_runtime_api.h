// The simulator: the part of HIP that hipbuf and ordinary programs use, on the CPU. See docs/simulator.md.
// Unlike ROCm's header of this name it brings the kernel language too, since here every compiler can build kernels.
//
// Its rules follow. tests/runtime/raw_hip_test.cpp holds tests of plain HIP that run both here and on a GPU.
//
// Order.      Work runs when something waits for it, and a wait runs only what it depends on. A stream runs its oldest
//             work once 4096 operations are queued. The first query of pending work says "not ready"; later ones run
//             it. A host callback cannot call HIP.
// Memory.     Fresh memory is garbage: above 64 MiB, its first and last MiB. Blocks are aligned to 256 bytes and not to
//             512. A free waits for the allocating device alone. Shared memory is really shared, between processes that
//             both use the simulator.
// Copies.     These are errors: an overrun, an overlap, a wrong direction, a pitch of 2^31-1 or more, more than 2^20
//             rows, a 3-D copy that AMD's count of whole slices refuses, and a stream of a device that holds neither
//             end. An asynchronous copy with pageable memory does not block. A blocking copy to the device may return
//             before the data is there.
// Mappings.   Pages that are not mapped fault. A memset or pitched copy that crosses two mappings is an error, as on
//             AMD. So is a peer copy with a device that was not granted access.
// Handles.    A stale one is an error, and freed ones recur at once. Querying an event whose stream is destroyed is an
//             error.
// Devices.    A launch needs the stream's device to be current. Devices 0 to 3 can be peers of each other, as can 4 to
//             7, and so on.
// Errors.     A failure stays the thread's last error until it is read, and so does "not ready".
// Capture.    Allocating, freeing, waiting, querying or destroying an executable graph fails during a capture that is
//             not relaxed, and invalidates it. hipDeviceSynchronize invalidates every capture, and so does querying an
//             event whose stream is being captured. A capture with a loose branch, or whose branches have waited for
//             each other, fails. hipMemcpyPeerAsync cannot be captured, and hipMallocManaged, hipMemAdvise and
//             hipMemPoolCreate fail even on a relaxed thread.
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
