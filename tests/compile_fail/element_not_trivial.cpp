// Elements are moved as bytes.
// expect: must be trivially copyable
#include <hipbuf/hipbuf.hpp>
#include <string>

void use() {
#ifdef BAD
  const hipbuf::device_buffer<std::string> buffer(1);
#else
  const hipbuf::device_buffer<char> buffer(1);
#endif
}
