#include "io/auth/exchange.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/paths.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/view.hpp"
#include "io/auth/gcloud_settings.hpp"
#include "io/http/retry.hpp"
#include "io/http/url.hpp"

namespace slipway::auth {
namespace {

const std::string cloud_scope = "https://www.googleapis.com/auth/cloud-platform";
// Without it, GKE knows a service account only by its number, and RBAC by e-mail does not match.
const std::string email_scope = "https://www.googleapis.com/auth/userinfo.email";

// OAuth endpoints and Google's APIs word their failures differently.
std::string refusal_of(const http::Response& response) {
  const Json reply = try_parse_json(response.body);
  if (auto message = text_field(reply, {"error", "message"}); !message.empty()) return message;
  if (const auto code = text_field(reply, {"error"}); !code.empty()) {
    return code + ": " + text_field(reply, {"error_description"});
  }
  return fmt::format("HTTP {}, with no token in the reply", response.status);
}

// An outage does not mean that the login is bad. It is thrown as a transient error, so that a
// caller that polls an operation keeps polling.
http::Response ask_for_token(http::Client& client, const http::Request& request) {
  http::Response response = client.send(request);
  if (!http::should_retry(request, response)) return response;
  throw http::TransportError(
      {ErrorCode::unavailable, "cannot get a token from " + http::origin_of(request.url),
       refusal_of(response), "try again"},
      http::TransportError::Stage::unreached);
}

// Where an external account finds the token of its own identity provider.
struct CredentialSource : View {
  std::optional<std::string> file = at("file").optional<std::string>();
  std::optional<std::string> url = at("url").optional<std::string>();
  StringMap headers = at("headers");
  bool is_aws = at("environment_id").exists();
  bool is_program = at("executable").exists();
  std::string command = at("executable", "command");
  std::int64_t timeout_millis = at("executable", "timeout_millis");
  std::string format = at("format", "type");
  std::string token_field = at("format", "subject_token_field_name");
};

// A file of Google's Application Default Credentials. Its `type` says which fields it has.
struct CredentialsJson : View {
  std::string type = at("type");
  std::string token_uri = at("token_uri");
  std::string token_url = at("token_url");
  std::string quota_project = at("quota_project_id");

  std::string account = at("account");
  std::string client_id = at("client_id");
  std::string client_secret = at("client_secret");
  std::string refresh_token = at("refresh_token");

  std::string client_email = at("client_email");
  std::string private_key_id = at("private_key_id");
  std::string private_key = at("private_key");

  std::string audience = at("audience");
  std::string subject_token_type = at("subject_token_type");
  std::string workforce_project = at("workforce_pool_user_project");
  CredentialSource credential_source = at("credential_source");

  std::string impersonation_url = at("service_account_impersonation_url");
  std::vector<std::string> delegates = at("delegates");
  Json source_credentials = at("source_credentials").whole();
};

// Posts an OAuth form. A client named in `file` goes in HTTP Basic.
Token post_token_form(http::Client& client, const std::string& url, const StringMap& form,
                      const CredentialsJson& file = {}) {
  http::Request request{.method = "POST",
                        .url = url,
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                        .body = http::form_encode(form),
                        .repeatable = true};
  if (!file.client_id.empty()) {
    request.headers["Authorization"] = "Basic " + base64(file.client_id + ":" + file.client_secret);
  }
  return request_token(client, request);
}

std::string token_url(const CredentialsJson& file) {
  for (const std::string& url :
       {file.token_uri, file.token_url, gcloud_setting("auth/token_host")}) {
    if (!url.empty()) return url;
  }
  return "https://oauth2.googleapis.com/token";
}

Token user_token(http::Client& client, const CredentialsJson& file) {
  const StringMap form = {{"grant_type", "refresh_token"},
                          {"refresh_token", file.refresh_token},
                          {"client_id", file.client_id},
                          {"client_secret", file.client_secret}};
  return post_token_form(client, token_url(file), form);
}

Token workforce_user_token(http::Client& client, const CredentialsJson& file) {
  const StringMap form = {{"grant_type", "refresh_token"}, {"refresh_token", file.refresh_token}};
  return post_token_form(client, token_url(file), form, file);
}

template <class T, auto Release>
using Owned = std::unique_ptr<T, decltype([](T* object) { Release(object); })>;

std::string sign(const std::string& message, const std::string& private_key) {
  const Owned<BIO, BIO_free> pem(BIO_new_mem_buf(private_key.c_str(), -1));
  // The empty passphrase keeps OpenSSL from asking for one.
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(pem.get(), nullptr, nullptr, const_cast<char*>("")));
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  std::string signature(key ? EVP_PKEY_get_size(key.get()) : 0, '\0');
  std::size_t size = signature.size();
  if (!key || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(message.data()), message.size()) != 1) {
    throw Error(ErrorCode::invalid_input, "cannot use the service account's key",
                "its private_key is not an RSA key in PEM", "download a new key file");
  }
  return signature.substr(0, size);
}

// The RS256 token with which a service account's key file proves who it is.
std::string signed_assertion(const CredentialsJson& key_file) {
  const auto seconds = now().time_since_epoch() / 1s;
  const Json header = {{"alg", "RS256"}, {"typ", "JWT"}, {"kid", key_file.private_key_id}};
  const Json claims = {{"iss", key_file.client_email},
                       {"scope", cloud_scope + " " + email_scope},
                       {"aud", "https://oauth2.googleapis.com/token"},
                       {"iat", seconds},
                       {"exp", seconds + 3600}};
  const std::string message =
      base64_url(compact_json(header)) + "." + base64_url(compact_json(claims));
  return message + "." + base64_url(sign(message, key_file.private_key));
}

Token service_account_token(http::Client& client, const CredentialsJson& file) {
  const StringMap form = {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                          {"assertion", signed_assertion(file)}};
  return post_token_form(client, token_url(file), form);
}

struct ProgramReply : View {
  bool has_succeeded = at("success");
  std::string message = at("message");
  std::string token = at("id_token").value_or<std::string>(at("saml_response"));
};

Error no_subject_token(std::string cause, std::string next) {
  return {ErrorCode::unauthenticated, "cannot get the external account's own token",
          std::move(cause), std::move(next)};
}

std::string from_program(const CredentialsJson& file) {
  if (environment("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES") != "1") {
    throw no_subject_token("the credentials name a program, and running it is not allowed",
                           "set GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1 if you trust it");
  }
  auto arguments = split(file.credential_source.command, ' ');
  std::erase(arguments, "");
  if (arguments.empty()) {
    throw no_subject_token("credential_source.executable has no command",
                           "name the program that prints the token there");
  }
  const auto timeout = file.credential_source.timeout_millis;
  const auto result =
      run_program({.arguments = arguments,
                   .environment = {{"GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE", file.audience},
                                   {"GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE", file.subject_token_type},
                                   {"GOOGLE_EXTERNAL_ACCOUNT_INTERACTIVE", "0"}},
                   .timeout = timeout > 0 ? Duration(timeout) : 30s});
  const auto reply = decode<ProgramReply>(try_parse_json(result.output));
  if (result.exit_code != 0 || !reply.has_succeeded) {
    throw no_subject_token(fmt::format("{} failed. {}", arguments[0], reply.message),
                           "run that program yourself to see why");
  }
  return reply.token;
}

std::string from_url(http::Client& client, const CredentialSource& source) {
  const auto response = client.send({.url = *source.url, .headers = source.headers});
  if (!response.ok()) {
    throw no_subject_token(fmt::format("its provider answered HTTP {}", response.status),
                           "check credential_source in the credentials file");
  }
  return response.body;
}

std::string subject_token(http::Client& client, const CredentialsJson& file) {
  const CredentialSource& source = file.credential_source;
  if (source.is_program) return from_program(file);
  if (source.is_aws || !(source.file || source.url)) {
    throw no_subject_token("slipway reads it from a file, a URL or a program, not from AWS or mTLS",
                           "set CLOUDSDK_AUTH_ACCESS_TOKEN from `gcloud auth print-access-token`");
  }
  const std::string text = source.file ? read_file(*source.file) : from_url(client, source);
  if (source.format != "json") return std::string(trim(text));
  return text_field(parse_json(text, "the external account's token"), {source.token_field});
}

// Workload and workforce identity federation: another provider's token, traded for Google's.
Token federated_token(http::Client& client, const CredentialsJson& file) {
  StringMap form = {{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                    {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                    {"audience", file.audience},
                    {"scope", cloud_scope},
                    {"subject_token", subject_token(client, file)},
                    {"subject_token_type", file.subject_token_type}};
  if (!file.workforce_project.empty() && file.client_id.empty()) {
    form["options"] = http::percent_encode(compact_json({{"userProject", file.workforce_project}}));
  }
  return post_token_form(client, file.token_url, form, file);
}

Login direct_login(http::Client& client, const Json& document, const Path& path) {
  const auto file = decode<CredentialsJson>(document);
  static const std::map<std::string, Token (*)(http::Client&, const CredentialsJson&)> fetchers = {
      {"authorized_user", user_token},
      {"external_account", federated_token},
      {"external_account_authorized_user", workforce_user_token},
      {"service_account", service_account_token}};
  if (!fetchers.contains(file.type)) {
    throw Error(ErrorCode::invalid_input, "cannot use the credentials in " + path.string(),
                fmt::format("its type, \"{}\", is not one of Google's", file.type),
                "use a service-account key, or run `gcloud auth application-default login`");
  }
  std::string identity = file.client_email.empty() ? file.account : file.client_email;
  if (identity.empty()) identity = "the account in " + path.string();
  return {.identity = identity,
          .cache_key = compact_json(document),
          .fetch = [&client, file, fetch = fetchers.at(file.type)] { return fetch(client, file); },
          .is_person = file.type.ends_with("authorized_user")};
}

}  // namespace

Token request_token(http::Client& client, const http::Request& request) {
  const auto response = ask_for_token(client, request);
  const Json reply = try_parse_json(response.body);
  const std::string token = text_field(reply, {"access_token"});
  if (!response.ok() || token.empty()) {
    throw Error(ErrorCode::unauthenticated,
                "your Google credentials were refused by " + http::origin_of(request.url),
                refusal_of(response),
                "log in again with `gcloud auth application-default login`, or replace the key");
  }
  return {token, now() + std::chrono::seconds(integer_field(reply, {"expires_in"}))};
}

Login impersonate(http::Client& client, const Login& source, const std::string& url,
                  const std::vector<std::string>& delegates) {
  std::string account = last_part(url);
  account = account.substr(0, account.find(':'));
  const auto fetch = [&client, source, url, delegates, account] {
    Json body = {{"scope", Json::array({cloud_scope, email_scope})}, {"lifetime", "3600s"}};
    if (!delegates.empty()) body["delegates"] = delegates;
    const auto response =
        ask_for_token(client, {.method = "POST",
                               .url = url,
                               .headers = {{"Authorization", "Bearer " + source.fetch().value},
                                           {"Content-Type", "application/json"}},
                               .body = compact_json(body),
                               .repeatable = true});
    const Json reply = try_parse_json(response.body);
    const std::string token = text_field(reply, {"accessToken"});
    if (!response.ok() || token.empty()) {
      throw Error(ErrorCode::permission_denied,
                  fmt::format("{} cannot act as {}", source.identity, account),
                  refusal_of(response),
                  "ask for roles/iam.serviceAccountTokenCreator on that service account");
    }
    return Token{token, parse_time(text_field(reply, {"expireTime"})).value_or(now())};
  };
  const std::string cache_key = fmt::format("{} {} {}", source.cache_key, url, delegates);
  return {account, source.quota_project, source.cache_key.empty() ? "" : cache_key, fetch};
}

Login login_from_file(http::Client& client, const Path& path) {
  const Json document = parse_json(read_file(path), path.string());
  const auto file = decode<CredentialsJson>(document);
  const bool wraps_another = file.type == "impersonated_service_account";
  Login login = direct_login(client, wraps_another ? file.source_credentials : document, path);
  if (!file.impersonation_url.empty())
    login = impersonate(client, login, file.impersonation_url, file.delegates);
  login.quota_project = file.quota_project;
  return login;
}

}  // namespace slipway::auth
