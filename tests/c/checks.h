// What the C tests share.
#pragma once

#include <hipbuf/hipbuf.h>
#include <stdio.h>
#include <string.h>

static int failures = 0;

static void expect(int holds, const char* what, int line) {
  if (!holds) printf("line %d: %s; the last error is: %s\n", line, what, hipbuf_last_error());
  failures += !holds;
}

#define CHECK(condition) expect(condition, #condition, __LINE__)
#define WORKS(call) CHECK((call) == HIPBUF_SUCCESS)
#define REFUSED(status, text, call) CHECK((call) == (status) && strstr(hipbuf_last_error(), text) != NULL)
