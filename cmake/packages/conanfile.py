"""The Conan 2 recipe: `conan create cmake/packages`. A consumer chooses its platform when it runs CMake."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy


class Hipbuf(ConanFile):  # type: ignore[misc]
    name = "hipbuf"
    description = "Owns GPU memory and moves data in and out of it, on HIP"
    license = "MIT"
    topics = ("hip", "rocm", "gpu", "fortran", "header-only")
    package_type = "header-library"
    settings = ("os", "arch", "compiler", "build_type")

    def checkout(self) -> Path:
        return Path(self.recipe_folder).parents[1]

    def set_version(self) -> None:
        self.version = re.findall(r"project\(hipbuf VERSION (\S+)", (self.checkout() / "CMakeLists.txt").read_text())[0]

    def export_sources(self) -> None:
        for name in ("CMakeLists.txt", "LICENSE"):
            copy(self, name, self.checkout(), self.export_sources_folder, excludes="*/*")
        for name in ("bindings", "cmake", "include"):
            copy(self, "*", self.checkout() / name, Path(self.export_sources_folder) / name)

    def layout(self) -> None:
        cmake_layout(self)

    def package_id(self) -> None:
        self.info.clear()

    def generate(self) -> None:
        CMakeToolchain(self).generate()

    def package(self) -> None:
        cmake = CMake(self)
        cmake.configure({"HIPBUF_PLATFORM": "sim", "HIPBUF_BUILD_TESTS": "OFF", "HIPBUF_BUILD_EXAMPLES": "OFF"})
        cmake.install()

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        # Only hipbuf's own package can choose a platform and build the bindings, so Conan must not write one.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/hipbuf"]
