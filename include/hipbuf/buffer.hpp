/// @file
/// The owners of device, pinned and managed memory.
#pragma once

#include <hipbuf/device_buffer.hpp>
#include <hipbuf/managed_buffer.hpp>
#include <hipbuf/pinned_buffer.hpp>
