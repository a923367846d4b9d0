#include "decide/image/hazards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "decide/image/ignore.hpp"
#include "decide/image/requirements.hpp"

namespace slipway::image {
namespace {

constexpr std::int64_t very_large_file = std::int64_t{100} << 20;
constexpr std::int64_t very_large_total = std::int64_t{1} << 30;

const Parts repository_names = split(".git .hg .svn", ' ');
const Parts generated_folders = split(".venv __pycache__ .polyaxon", ' ');
const Parts credential_folders = split(".ssh .aws .azure .gnupg .kube .gsutil .huggingface", ' ');
const Parts credential_files = split(
    ".env .env.* .env-* .env_* .env~ *.env .envrc .netrc _netrc .git-credentials .npmrc .pypirc "
    ".pgpass .my.cnf .boto .s3cfg .dockercfg .htpasswd .vault-token .terraformrc *.tfstate "
    "*.tfstate.backup .bash_history .zsh_history kubeconfig *.kubeconfig id_rsa id_dsa id_ecdsa "
    "id_ed25519 *.key *.p12 *.pfx *.jks *.keystore *.ppk credentials .credentials "
    "credentials.json *[-_.]credentials.json client_secret*.json service[-_]account*.json "
    "token.json kaggle.json .secrets secrets.json secrets.toml secrets.yaml secrets.yml",
    ' ');
// Names that mean credentials only inside that folder.
const Parts credential_paths = split(
    ".docker/config.json .config/gcloud .config/gh huggingface/token huggingface/stored_tokens "
    "rclone/rclone.conf",
    ' ');
const Parts backup_names = split("?*.bak ?*.backup ?*.orig ?*.rej ?*.save", ' ');
// Samples, such as .env.example, hold no real values.
const Parts sample_names = split("*.example *.sample *.template example.* sample.*", ' ');

bool is_one_of(const Parts& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const auto& it) { return matches_name(it, name); });
}

bool is_credential_file(const std::string& word) {
  return is_one_of(credential_files, word) && !is_one_of(sample_names, word);
}

// Code that only mentions the header has no line of base64 after it.
bool starts_key_material(std::string_view text) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::size_t run = 0;
  for (const char c : text.substr(0, 256)) {
    run = alphabet.contains(c) ? run + 1 : 0;
    if (run == 60) return true;
  }
  return false;
}

std::string format_size(std::int64_t bytes) {
  if (bytes < very_large_total) return fmt::format("{} MiB", bytes >> 20);
  return fmt::format("{:.1f} GiB", static_cast<double>(bytes) / (1 << 30));
}

}  // namespace

std::vector<std::string> files_edited_in(const std::string& name) {
  const std::size_t size = name.size();
  if (matches_name("?*.~*~", name)) return {name.substr(0, name.rfind(".~"))};
  if (matches_name("?*~", name)) return {name.substr(0, size - 1)};
  if (matches_name("#?*#", name)) return {name.substr(1, size - 2)};
  if (matches_name(".#?*", name)) return {name.substr(2)};
  // Vim adds no second dot to a name that starts with one.
  if (matches_name(".?*.sw[m-px]", name))
    return {name.substr(1, size - 5), name.substr(0, size - 4)};
  if (is_one_of(backup_names, name)) return {name.substr(0, name.rfind('.'))};
  return {};
}

std::optional<Omission> hazard_in_name(const std::string& parent, const std::string& name,
                                       bool is_folder) {
  const std::string word = lower_case(name);
  if (std::ranges::contains(repository_names, word)) return Omission::repository;
  if (is_folder && std::ranges::contains(generated_folders, word)) return Omission::generated;
  const bool is_credential =
      std::ranges::contains(credential_paths, parent + "/" + word) ||
      (is_folder ? std::ranges::contains(credential_folders, word)
                 : is_credential_file(word) ||
                       std::ranges::any_of(files_edited_in(word), is_credential_file));
  return is_credential ? std::optional(Omission::credentials) : std::nullopt;
}

bool is_editors_file(const std::string& name) { return !files_edited_in(name).empty(); }

bool looks_like_private_key(std::string_view path, std::string_view start) {
  // A .pem may be a certificate, which jobs need and anyone may read.
  if (path.ends_with(".pem") && (start.contains("PRIVATE KEY") || !start.contains("-----BEGIN "))) {
    return true;
  }
  const std::string_view first_line = start.substr(0, start.find('\n'));
  if (first_line.starts_with("PuTTY-User-Key-File-") ||
      (first_line.starts_with("-----BEGIN ") && first_line.contains("PRIVATE KEY"))) {
    return true;
  }
  // A service account's key, or the login that `gcloud auth application-default login` saves.
  if (path.ends_with(".json") &&
      ((start.contains("\"service_account\"") && start.contains("\"private_key\"")) ||
       (start.contains("\"authorized_user\"") && start.contains("\"refresh_token\"")))) {
    return true;
  }
  // A kubeconfig.
  const auto client_key = start.find("client-key-data: ");
  if (client_key != std::string::npos && starts_key_material(start.substr(client_key))) return true;
  // PEM, OpenSSH and PGP, also inside a service account's JSON.
  constexpr std::string_view header = "PRIVATE KEY";
  for (auto at = start.find(header); at != std::string_view::npos;
       at = start.find(header, at + 1)) {
    const std::string_view rest = start.substr(at + header.size());
    if ((rest.starts_with("-----") || rest.starts_with(" BLOCK-----")) &&
        starts_key_material(rest)) {
      return true;
    }
  }
  return false;
}

bool holds_credentials(const std::string& path, std::string_view start) {
  return looks_like_private_key(path, start) || holds_index_login(path, start);
}

std::string size_warning(const std::vector<const Entries*>& layers) {
  std::int64_t total = 0;
  std::int64_t largest = 0;
  std::map<std::string, std::int64_t> by_top_name;
  for (const Entries* layer : layers) {
    for (const Entry& entry : *layer) {
      total += entry.size;
      largest = std::max(largest, entry.size);
      by_top_name[entry.path.substr(0, entry.path.find('/'))] += entry.size;
    }
  }
  if (largest < very_large_file && total < very_large_total) return "";
  const auto& [name, bytes] = *std::ranges::max_element(
      by_top_name, {}, [](const auto& name_and_bytes) { return name_and_bytes.second; });
  return fmt::format(
      "packing {}, of which {} is {}. Every node pulls it; list what the job does not need in "
      ".gitignore, or in .dockerignore if there is one, and keep data in a bucket",
      format_size(total), name, format_size(bytes));
}

}  // namespace slipway::image
