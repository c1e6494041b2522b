"""The Spack recipe. docs/building.md says how to add it to a repository."""

from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Hipbuf(CMakePackage):  # type: ignore[misc]
    """A header-only C++20 library, with C and Fortran interfaces, that owns GPU memory on HIP."""

    # It is built from a checkout, by `spack dev-build` or `spack develop`.
    manual_download = True

    license("MIT")
    version("0.3.0")

    variant("rocm", default=True, description="Bring HIP along; without it, only the simulator is available")

    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("hip@5.2:", when="+rocm", type=("build", "link", "run"))

    def cmake_args(self) -> list[str]:
        # The install is the same for every platform: each consumer chooses its own.
        return [
            self.define("HIPBUF_PLATFORM", "sim"),
            self.define("HIPBUF_BUILD_TESTS", False),
            self.define("HIPBUF_BUILD_EXAMPLES", False),
        ]
