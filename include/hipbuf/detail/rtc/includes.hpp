// Finds all that a compile may read beside the program itself, without running the compiler.
//
// It takes every file that a name could stand for, so that one which appears later and hides another is seen too.
#pragma once

#include <hipbuf/detail/base/map.hpp>
#include <hipbuf/detail/rtc/compiler_environment.hpp>
#include <hipbuf/detail/rtc/directives.hpp>
#include <hipbuf/detail/rtc/source.hpp>

namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc {

class include_scan {
 public:
  explicit include_scan(const source& program, std::span<const std::string> kernels = {})
      : program_(&program), reader_(program.options().definitions), folders_(program.options().include_folders) {
    folders_.insert(folders_.end(), environment_.include_folders.begin(), environment_.include_folders.end());
    check_flags(program.options().flags);
    check_flags(environment_.flags);
    for (const std::string& kernel : kernels) reader_.read(kernel);
    for (const std::string& name : reader_.read(program.text())) follow(name, {});
    for (const auto& [header, text] : program.options().headers) {
      const fs::path folder = fs::path(header).parent_path();
      for (const std::string& name : reader_.read(text)) {
        if (looks_beside_memory_headers) take(name, "." / folder / name);
        follow(name, folder);
      }
    }
    if (uses_system_headers_) follow_system_headers();
    if (rejects_byte_order_mark) check_marked_files();
    complete_ = complete_ && reader_.sure();
  }

  /// False if the result may depend on something that was not found here, so that it must not be cached.
  [[nodiscard]] bool complete() const noexcept { return complete_; }

  [[nodiscard]] const compiler_environment& environment() const noexcept { return environment_; }

  /// The path and text of each file.
  [[nodiscard]] const map<fs::path, std::string>& files() const noexcept { return files_; }

  /// The file that each path tried led to. It changes with a link, even if the files stay the same.
  [[nodiscard]] const map<std::string, fs::path>& lookups() const noexcept { return lookups_; }

  /// The files that start with a byte-order mark, by the names that stand for them and for no other file.
  [[nodiscard]] map<std::string, fs::path> marked_files() const {
    map<std::string, fs::path> marked;
    for (const auto& [name, paths] : meanings_) {
      if (paths.size() == 1 && files_.at(*paths.begin()).starts_with(byte_order_mark)) marked[name] = *paths.begin();
    }
    return marked;
  }

 private:
  void check_flags(std::span<const std::string> words) {
    for (const flag& f : parse_flags(words)) {
      if (!is_self_contained(f)) complete_ = false;
      if (f.name == "-D") reader_.read(f.value);
    }
  }

  /// `includer` is the folder of the file that has the name. For text in memory it is relative.
  void follow(const std::string& name, const fs::path& includer) {
    bool found = (includer.is_absolute() || name.starts_with('/')) && take(name, includer / name);
    for (const fs::path& folder : folders_) found = take(name, folder / name) || found;
    if (!local_header_folder.empty()) take(name, fs::path(local_header_folder) / name);
    for (const fs::path& spelling : {fs::path(name), includer / name}) {
      found = found || program_->options().headers.contains(spelling.lexically_normal().string());
    }
    if (!found && !local_header_folder.empty()) uses_system_headers_ = true;

    const std::string normal = fs::path(name).lexically_normal().string();
    if (!normal.starts_with("../")) return;
    // The name also leads out of the compiler's own folders. Those for text in memory are two below the temporary one.
    if (!found) complete_ = false;
    std::error_code none;
    for (std::string_view rest = std::string_view(normal).substr(3); rest.starts_with("../");) {
      rest.remove_prefix(3);
      take(name, fs::temp_directory_path(none) / rest);
    }
  }

  /// The system's headers look for each other in the program's folders first.
  void follow_system_headers() {
    std::string_view names =
        "alloca.h assert.h ctype.h endian.h errno.h features.h features-time64.h float.h limits.h math.h "
        "stdarg.h stdc-predef.h stddef.h stdint.h stdio.h stdlib.h string.h strings.h time.h wchar.h";
    while (!names.empty()) {
      const std::string name(take_field(names, ' '));
      for (const fs::path& folder : folders_) take(name, folder / name);
    }
    for (const fs::path& folder : folders_) {
      std::error_code absent;
      if (fs::exists(folder / "bits", absent) || fs::exists(folder / "gnu", absent) ||
          fs::exists(folder / "sys", absent)) {
        complete_ = false;
      }
    }
  }

  /// `compilation` gives these from memory and adds their folders, which makes more places to look for every name.
  void check_marked_files() {
    const std::size_t known = files_.size();
    for (const auto& [marked, path] : marked_files()) {
      for (const auto& [name, paths] : std::map(meanings_)) {
        for (const fs::path& folder : {path.parent_path(), "." / fs::path(marked).parent_path()}) {
          take({}, folder / name);
        }
      }
    }
    if (files_.size() != known) complete_ = false;
  }

  /// Tells whether there is such a file. With no `name` it is not recorded as the meaning of one.
  bool take(const std::string& name, const fs::path& candidate) {
    std::set<fs::path> unnamed;
    std::set<fs::path>& meanings = name.empty() ? unnamed : meanings_[name];
    std::error_code problem;
    const fs::file_type type = fs::status(candidate, problem).type();
    if (type == fs::file_type::not_found || type == fs::file_type::directory) return false;
    // A file that is a link looks for its own headers beside the link, so only the folder is resolved.
    const fs::path path = fs::canonical(candidate.parent_path(), problem) / candidate.filename();
    if (!files_.contains(path)) {
      std::optional<std::string> text = type == fs::file_type::regular && !problem ? read_file(path) : std::nullopt;
      if (!text) {
        complete_ = false;
        return true;
      }
      for (const std::string& inner : reader_.read(files_.emplace(path, std::move(*text)).first->second)) {
        follow(inner, path.parent_path());
      }
    }
    lookups_[candidate.string()] = path;
    meanings.insert(path);
    return true;
  }

  const source* program_;
  compiler_environment environment_;
  directive_reader reader_;
  std::vector<fs::path> folders_;
  map<fs::path, std::string> files_;
  map<std::string, fs::path> lookups_;
  map<std::string, std::set<fs::path>> meanings_;
  bool uses_system_headers_ = prelude_uses_system_headers;
  bool complete_ = true;
};

}  // namespace hipbuf::inline HIPBUF_RELEASE::detail::rtc
