#include "io/foreign.h"

#include <string.h>

#include "base/printable.h"
#include "base/text.h"

/* A line of Python that converts the file `f`. It has no single quote, so a shell leaves it alone.
 */
typedef struct {
    const char *result, *code;
} converter;

#define SAVE_DATASETS(array, condition)                                                            \
    "import h5py,numpy; h=h5py.File(f); n=[]; h.visit(n.append); numpy.savez(f+\".npz\", "         \
    "**{k:" array " for k in n if isinstance(d:=h[k],h5py.Dataset)" condition "})"

/* NumPy would pickle strings of varying length. */
static const converter from_hdf5 = {
    ".npz",
    SAVE_DATASETS("d[...].astype(bytes) if h5py.check_string_dtype(d.dtype) else d[...]", "")};
/* From version 7.3 on, MATLAB writes HDF5 with the axes reversed, and cells as references. In every
 * version, a row vector has two axes, and must lose one to serve as labels. */
static const converter from_new_matlab = {
    ".npz", SAVE_DATASETS("d[:,0] if d.shape[1:]==(1,) else d[...].T", " and d.dtype!=object")};
static const converter from_matlab = {
    ".npz", "import scipy.io,scipy.sparse,numpy; numpy.savez(f+\".npz\", "
            "**{k:v.toarray() if scipy.sparse.issparse(v) else v[0] if v.shape==(1,v.size) else v "
            "for k,v in scipy.io.loadmat(f).items() if k[0]!=\"_\"})"};
/* By default, pandas would empty the cells that say "None" or "NA". */
static const converter from_workbook = {
    ".csv (its first sheet)",
    "import pandas; pandas.read_excel(f,header=None,dtype=object,na_filter=False)"
    ".to_csv(f+\".csv\",header=False,index=False)"};
static const converter from_libsvm = {
    ".npz (open that with label = \"y\")",
    "import sklearn.datasets as d,numpy; x,y=d.load_svmlight_file(f); "
    "numpy.savez(f+\".npz\",x=x.toarray(),y=y)"};

const char *qdp_plain_path(const char *path, const qdp_bytes *bytes) {
    return bytes->seekable && !bytes->remote ? path : NULL;
}

/* Quotes a path for a POSIX shell. It returns false if a message could not show it as it is. */
static bool quote_for_shell(const char *path, qdp_phrase *out) {
    enum { MOST_BYTES = 180 }; /* a message has the path twice, and must hold the whole line */
    if (!path || !qdp_is_utf8(path, strlen(path))) return false;
    char *to = stpcpy(out->text, "'");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        const bool is_control = *at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0);
        if (is_control || to - out->text > MOST_BYTES) return false;
        if (*at == '\'') to = stpcpy(to, "'\\''");
        else *to++ = (char)*at;
    }
    stpcpy(to, "'");
    return true;
}

static qdp_status refuse_with(const char *what, const converter *by, const char *path,
                              qdp_error *err) {
    qdp_phrase quoted;
    const bool named = quote_for_shell(path, &quoted);
    return qdp_fail(err, QDP_EDATA,
                    "it is %s: %s to %s with: python3 -c 'import sys; f=sys.argv[1]; %s' %s", what,
                    named ? "convert it" : "save it as a plain FILE, and convert that", by->result,
                    by->code, named ? quoted.text : "FILE");
}

qdp_status qdp_refuse_workbook(const char *path, qdp_error *err) {
    return refuse_with("an Excel or OpenDocument workbook", &from_workbook, path, err);
}

/* Passes over characters of the set, and returns how many there were. */
static size_t pass(const char **at, const char *end, const char *set) {
    const char *const start = *at;
    while (*at < end && **at && strchr(set, **at)) ++*at;
    return (size_t)(*at - start);
}

/* Whether the lines are a label and then pairs, as in `-1 3:0.5 17:1`. Times of day look the same,
 * so one pair at least must be none. The text may end anywhere. */
static bool is_libsvm(const char *at, const char *end) {
    static const char number[] = "0123456789+-.eE";
    bool proven = false;
    while (pass(&at, end, " \t\r\n"), at < end) {
        if (*at != '#' && pass(&at, end, number) == 0) return false;
        while (pass(&at, end, " \t") > 0 && at < end && !strchr("#\r\n", *at)) {
            const size_t index = pass(&at, end, "0123456789qid");
            if (at == end) break;
            if (index == 0 || *at++ != ':') return false;
            const char *const value = at;
            const size_t digits = pass(&at, end, "0123456789");
            pass(&at, end, number);
            proven |= at < end && at > value && (index > 2 || digits != 2 || *value > '5');
        }
        if (at < end && !strchr("#\r\n", *at)) return false;
        while (at < end && *at != '\n' && *at != '\r') at++;
    }
    return proven;
}

qdp_status qdp_refuse_foreign(const char *path, const uint8_t *start, size_t size, qdp_error *err) {
    static const char resave[] = "save the array as .npy, Parquet or CSV";
    static const char unpack[] =
        "only gzip and zip are read, so unpack it, or pipe it to standard input";
    static const struct {
        const char *what, *magics[6], *advice;
        const converter *converter; /* in place of the advice */
        bool text;
    } kinds[] = {
        {"compressed with zstd", {"\x28\xb5\x2f\xfd"}, .advice = unpack},
        {"compressed with xz", {"\xfd\x37\x7a\x58\x5a"}, .advice = unpack},
        {"compressed with lz4", {"\x04\x22\x4d\x18"}, .advice = unpack},
        {"compressed with bzip2", {"BZh91AY&SY"}, .advice = unpack},
        {"an HDF5 file", {"\x89HDF\r\n"}, .converter = &from_hdf5},
        {"a MATLAB file", {"MATLAB 5.0 MAT-file"}, .converter = &from_matlab},
        {"a MATLAB 7.3 file", {"MATLAB 7.3 MAT-file"}, .converter = &from_new_matlab},
        {"an Excel workbook", {"\xd0\xcf\x11\xe0"}, .converter = &from_workbook},
        {"a Matrix Market file", {"%%MatrixMarket"}, resave, .text = true},
        {"JSON or a printed array",
         {"[[", "[{", "[\n", "{\"", "{\n"},
         "save it as .npy, Parquet or CSV; if each line is an object, give format = \"jsonl\"",
         .text = true},
        {"a web page",
         {"<!DOCTYPE", "<!doctype", "<html"},
         "download the data itself",
         .text = true},
        {"a Git LFS pointer", {"version https://git-lfs"}, "run `git lfs pull`", .text = true},
    };
    if (size == 0) return QDP_OK;
    /* A safetensors file starts with a length, whose first bytes may happen to match a text's. */
    const bool is_text = !memchr(start, 0, size);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (kinds[i].text && !is_text) continue;
        for (const char *const *magic = kinds[i].magics; *magic; magic++) {
            if (!qdp_starts_with(start, size, *magic)) continue;
            if (kinds[i].converter)
                return refuse_with(kinds[i].what, kinds[i].converter, path, err);
            return qdp_fail(err, QDP_EDATA, "it is %s: %s", kinds[i].what, kinds[i].advice);
        }
    }
    if (!is_text || !is_libsvm((const char *)start, (const char *)start + size)) return QDP_OK;
    return refuse_with("in LIBSVM's sparse format", &from_libsvm, path, err);
}
