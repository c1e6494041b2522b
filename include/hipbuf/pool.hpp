/// @file
/// Stream-ordered pools of device, pinned and managed memory, and the buffers that take from them.
#pragma once

#include <hipbuf/buffer.hpp>
#include <hipbuf/managed_pool.hpp>
#include <hipbuf/memory_pool.hpp>
#include <hipbuf/pinned_pool.hpp>
