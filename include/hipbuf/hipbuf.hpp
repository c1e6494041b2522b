/// @file
/// The whole library, except run-time compilation (rtc.hpp) and interop/.
#pragma once

#include <hipbuf/adopt.hpp>
#include <hipbuf/advice.hpp>
#include <hipbuf/buffer.hpp>
#include <hipbuf/check.hpp>
#include <hipbuf/concurrent.hpp>
#include <hipbuf/copy.hpp>
#include <hipbuf/copy_batch.hpp>
#include <hipbuf/device.hpp>
#include <hipbuf/error.hpp>
#include <hipbuf/event.hpp>
#include <hipbuf/gather.hpp>
#include <hipbuf/graph.hpp>
#include <hipbuf/launch.hpp>
#include <hipbuf/out_of_memory_handler.hpp>
#include <hipbuf/pinned_allocator.hpp>
#include <hipbuf/pinned_region.hpp>
#include <hipbuf/pitched_buffer.hpp>
#include <hipbuf/pool.hpp>
#include <hipbuf/report.hpp>
#include <hipbuf/resource.hpp>
#include <hipbuf/stream.hpp>
#include <hipbuf/stream_set.hpp>
#include <hipbuf/timer.hpp>
#include <hipbuf/view.hpp>
