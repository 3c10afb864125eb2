// Objects in Amazon S3 and Google Cloud Storage.
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <string>
#include <unistd.h>

#include <arrow/filesystem/filesystem.h>
#include <arrow/util/config.h>
#ifdef ARROW_GCS
#include <arrow/filesystem/gcsfs.h>
#endif
#ifdef ARROW_S3
#include <arrow/filesystem/s3fs.h>
#endif

#include "io/arrow/plugin/boundary.hpp"

struct qdp_arrow_object {
    std::shared_ptr<arrow::fs::FileSystem> store;
    std::shared_ptr<arrow::io::RandomAccessFile> file;
};

namespace qdp {
namespace {

using arrow::Result;
using arrow::Status;
using Store = std::shared_ptr<arrow::fs::FileSystem>;

// The OpenSSL inside pyarrow's libraries knows only the certificates of the system that built it.
Status find_certificates() {
    arrow::fs::FileSystemGlobalOptions options;
    for (const char *path :
         {static_cast<const char *>(std::getenv("SSL_CERT_FILE")),
          "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
        if (!path || access(path, R_OK) != 0) continue;
        options.tls_ca_file_path = path;
        return arrow::fs::Initialize(options);
    }
    return Status::OK();
}

// Arrow wants "http://host:9000" in two pieces.
template <typename Options>
void set_endpoint(Options &options, const std::string &endpoint) {
    const size_t mark = endpoint.find("://");
    options.scheme = mark == std::string::npos ? "https" : endpoint.substr(0, mark);
    options.endpoint_override = mark == std::string::npos ? endpoint : endpoint.substr(mark + 3);
    while (options.endpoint_override.ends_with('/')) options.endpoint_override.pop_back();
}

Result<Store> connect_to_s3([[maybe_unused]] const qdp_store_settings &settings,
                            [[maybe_unused]] const std::string &path) {
#ifdef ARROW_S3
    using arrow::fs::S3Options;
    ARROW_RETURN_NOT_OK(arrow::fs::EnsureS3Initialized());
    S3Options options =
        settings.anonymous ? S3Options::Anonymous()
        : *settings.access_key
            ? S3Options::FromAccessKey(settings.access_key, settings.secret_key, settings.token)
            : S3Options::Defaults();
    set_endpoint(options, settings.endpoint);
    options.region = settings.region;
    if (options.region.empty() && *settings.endpoint) options.region = "us-east-1";
    if (options.region.empty()) {
        ARROW_ASSIGN_OR_RAISE(options.region,
                              arrow::fs::ResolveS3BucketRegion(path.substr(0, path.find('/'))));
    }
    options.connect_timeout = options.request_timeout = settings.timeout;
    options.retry_strategy =
        arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(settings.retries);
    ARROW_ASSIGN_OR_RAISE(Store store, arrow::fs::S3FileSystem::Make(options));
    // Registered only now, so that it runs before the statics of the first client are destroyed.
    static const int registered = std::atexit([] { (void)arrow::fs::EnsureS3Finalized(); });
    (void)registered;
    return store;
#else
    return Status::NotImplemented("this Arrow was built without S3");
#endif
}

Result<Store> connect_to_gcs([[maybe_unused]] const qdp_store_settings &settings) {
#ifdef ARROW_GCS
    using arrow::fs::GcsOptions;
    // Only the server knows when a token expires.
    const auto expiry = std::chrono::system_clock::now() + std::chrono::years(1);
    GcsOptions options = settings.anonymous ? GcsOptions::Anonymous()
                         : *settings.token  ? GcsOptions::FromAccessToken(settings.token, expiry)
                                            : GcsOptions::Defaults();
    set_endpoint(options, settings.endpoint);
    options.retry_limit_seconds = settings.timeout; // else it tries for a quarter of an hour
    ARROW_ASSIGN_OR_RAISE(Store store, arrow::fs::GcsFileSystem::Make(options));
    return store;
#else
    return Status::NotImplemented("this Arrow was built without Google Cloud Storage");
#endif
}

Result<Store> connect(const qdp_store_settings &settings, const std::string &path) {
    static const Status certificates = find_certificates();
    ARROW_RETURN_NOT_OK(certificates);
    return settings.google ? connect_to_gcs(settings) : connect_to_s3(settings, path);
}

Result<arrow::fs::FileInfoVector> find_objects(const Store &store, const char *path,
                                               bool recursive) {
    ARROW_ASSIGN_OR_RAISE(const arrow::fs::FileInfo info, store->GetFileInfo(path));
    if (info.IsFile()) return arrow::fs::FileInfoVector{info};
    if (!info.IsDirectory())
        return arrow::internal::IOErrorFromErrno(ENOENT, "there is no such object");
    arrow::fs::FileSelector folder;
    folder.base_dir = path;
    folder.recursive = recursive;
    return store->GetFileInfo(folder);
}

} // namespace

qdp_status list_objects(const qdp_store_settings *store, const char *path, bool recursive,
                        qdp_store_visitor *visit, void *context, qdp_error *err) {
    arrow::fs::FileInfoVector objects;
    QDP_TRY(guarded(QDP_EIO, err, [&]() -> Status {
        ARROW_ASSIGN_OR_RAISE(const Store connected, connect(*store, path));
        return find_objects(connected, path, recursive).Value(&objects);
    }));
    for (const arrow::fs::FileInfo &object : objects) {
        const int64_t modified = object.mtime().time_since_epoch().count();
        if (object.IsFile())
            QDP_TRY(visit(context, object.path().c_str(), object.size(), modified, err));
    }
    return QDP_OK;
}

qdp_status open_object(const qdp_store_settings *store, const char *path, qdp_arrow_object **out,
                       int64_t *size, qdp_error *err) {
    return guarded(QDP_EIO, err, [&]() -> Status {
        auto object = std::make_unique<qdp_arrow_object>();
        ARROW_ASSIGN_OR_RAISE(object->store, connect(*store, path));
        ARROW_ASSIGN_OR_RAISE(object->file, object->store->OpenInputFile(path));
        ARROW_ASSIGN_OR_RAISE(*size, object->file->GetSize());
        *out = object.release();
        return Status::OK();
    });
}

qdp_status read_object(qdp_arrow_object *object, int64_t offset, void *into, size_t size,
                       size_t *got, qdp_error *err) {
    return guarded(QDP_EIO, err, [&]() -> Status {
        ARROW_ASSIGN_OR_RAISE(const int64_t count,
                              object->file->ReadAt(offset, static_cast<int64_t>(size), into));
        *got = static_cast<size_t>(count);
        return Status::OK();
    });
}

void close_object(qdp_arrow_object *object) { delete object; }

} // namespace qdp
