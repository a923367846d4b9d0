#include "io/oci/own_program.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/lists.hpp"
#include "base/paths.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/oci/folder.hpp"

#if defined(__linux__) && defined(__x86_64__)
#include <link.h>
#endif

namespace slipway::oci {
namespace {

// It has glibc and the usual authorities' certificates, and runs as the user 65532. Private nodes
// reach Google's registries without a route to the internet.
const std::string own_base = "gcr.io/distroless/base-nossl-debian13:nonroot";

// Where packaging/package.py puts it, with its libraries in lib/ beside it.
Path carried_program() {
  return program_path().parent_path().parent_path() / "libexec/slipway/controller/slipway";
}

image::Entry program_entry(const std::string& name, const std::string& file, std::int64_t size) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0)
    throw system_error("cannot read " + file, "install slipway again");
  image::Entry entry = entry_of(name, status);
  entry.kind = image::Entry::Kind::executable;
  entry.size = size;
  entry.program_file = file;
  return entry;
}

#if defined(__linux__) && defined(__x86_64__)

// The program, or a library that it has loaded.
struct Loaded {
  std::string path;
  std::string soname;
  std::vector<std::string> needs;
  // Of the file's start, which holds all that is loaded. The rest is for debuggers.
  std::int64_t size = 0;
};

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as numbers.
void read_names(Loaded& loaded, ElfW(Addr) base, ElfW(Addr) offset) {
  const auto* first = reinterpret_cast<const ElfW(Dyn)*>(base + offset);
  ElfW(Addr) table = 0;
  for (const auto* entry = first; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) table = entry->d_un.d_ptr;
  }
  // The loader adds the base only where it may write.
  const auto* names = reinterpret_cast<const char*>(table < base ? table + base : table);
  for (const auto* entry = first; table != 0 && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_NEEDED) loaded.needs.emplace_back(names + entry->d_un.d_val);
    if (entry->d_tag == DT_SONAME) loaded.soname = names + entry->d_un.d_val;
  }
}
// NOLINTEND(performance-no-int-to-ptr)

int note_loaded(dl_phdr_info* info, std::size_t /*size*/, void* all) {
  Loaded& loaded = static_cast<std::vector<Loaded>*>(all)->emplace_back(info->dlpi_name);
  for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    const auto end = static_cast<std::int64_t>(segment.p_offset + segment.p_filesz);
    loaded.size = std::max(loaded.size, end);
    if (segment.p_type == PT_DYNAMIC) read_names(loaded, info->dlpi_addr, segment.p_vaddr);
  }
  return 0;
}

// The same that cmake/Package.cmake leaves out of an installation.
bool is_of_c_library(const std::string& name) {
  constexpr std::array starts = {"ld-linux",      "libc.so",  "libm.so",      "libdl.so",
                                 "libpthread.so", "librt.so", "libresolv.so", "libutil.so"};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

// Following what each file asks for leaves out what this machine adds, as with LD_PRELOAD.
void add_needs(const Loaded& asker, const std::vector<Loaded>& all,
               std::map<std::string, const Loaded*>& needed) {
  for (const std::string& name : asker.needs) {
    if (is_of_c_library(name) || needed.contains(name)) continue;
    const Loaded* library = first_passing(
        all, [&](const Loaded& it) { return it.soname == name || last_part(it.path) == name; });
    if (library == nullptr) {
      throw Error(ErrorCode::local_system, "cannot make an image of slipway",
                  "it has not loaded " + name + " under that name", "install slipway again");
    }
    needed[name] = library;
    add_needs(*library, all, needed);
  }
}

std::vector<image::Entries> program_layers() {
  std::vector<Loaded> all;
  ::dl_iterate_phdr(note_loaded, &all);
  // The program itself is reported first.
  const Loaded& program = all.front();
  std::map<std::string, const Loaded*> needed;
  add_needs(program, all, needed);
  image::Entries libraries;
  for (const auto& [name, library] : needed)
    libraries.push_back(program_entry("lib/" + name, library->path, library->size));
  image::Entries itself = {program_entry("slipway", "/proc/self/exe", program.size)};
  return {std::move(libraries), std::move(itself)};
}

#else

std::vector<image::Entries> program_layers() {
  const Path folder = carried_program().parent_path();
  const auto whole = [&](const Path& name) {
    return program_entry(name, folder / name, static_cast<std::int64_t>(file_size(folder / name)));
  };
  image::Entries libraries;
  for (const auto& library : std::filesystem::directory_iterator(folder / "lib"))
    libraries.push_back(whole("lib" / library.path().filename()));
  std::ranges::sort(libraries, {}, &image::Entry::path);
  image::Entries itself = {whole("slipway")};
  return {std::move(libraries), std::move(itself)};
}

#endif

}  // namespace

bool has_own_program() { return is_x86_64_linux || exists(carried_program()); }

Recipe own_program(const image::Reference& destination) {
  std::vector<image::Entries> layers = program_layers();
  const std::string top = "/" + image::app_folder;
  return {.folder = program_path(),
          .base = image::parse_reference(own_base),
          .destination = destination,
          .architecture = "amd64",
          .layers = std::move(layers),
          .start = {top + "/slipway", {"LD_LIBRARY_PATH=" + top + "/lib"}}};
}

}  // namespace slipway::oci
