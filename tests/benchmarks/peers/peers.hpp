// CUB's and RMM's allocators behind plain functions. A call costs them a nanosecond or two.
#pragma once

#include <cstddef>

namespace peers {

/// Makes both allocators afresh, or destroys them.
void start();
void stop();

void* cub_allocate(std::size_t bytes, void* stream);
void cub_free(void* memory);

void* rmm_allocate(std::size_t bytes, void* stream);
void rmm_free(void* memory, std::size_t bytes, void* stream);

}  // namespace peers
