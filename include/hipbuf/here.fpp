! For a preprocessed Fortran file: `call d%fill(0.0, at=HIPBUF_HERE)` has errors and checked mode name that line.
#define HIPBUF_HERE hipbuf_place(__FILE__, __LINE__)
