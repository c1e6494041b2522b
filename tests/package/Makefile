# A C and a Fortran program over an installed hipbuf, by pkg-config alone. docs/building.md describes it.
package = hipbuf
bindings := $(shell pkg-config --variable=bindings $(package))
modules := $(shell pkg-config --variable=fortran_modules $(package))
CPPFLAGS += $(shell pkg-config --cflags $(package))
LDLIBS += $(shell pkg-config --libs $(package)) -lstdc++
FC = gfortran

all: from_c from_fortran

bindings_%.o:
	$(CXX) -std=c++20 $(CPPFLAGS) $(CXXFLAGS) -c $(bindings)/$*.cpp -o $@

from_c: c_test.c bindings_c.o
	$(CC) -std=c99 $(CPPFLAGS) $(CFLAGS) $^ $(LDLIBS) -o $@

from_fortran: main.f90 bindings_c.o bindings_fortran.o
	$(FC) $(FFLAGS) $(foreach module,$(modules),$(bindings)/fortran/$(module)) $^ $(LDLIBS) -o $@
