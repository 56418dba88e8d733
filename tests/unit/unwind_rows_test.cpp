// SPDX-License-Identifier: GPL-2.0-or-later
// Compiling rows from real images, keeping them, and walking damaged input.
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>

#include "binary/elf_file.h"
#include "runtime/go/table.h"
#include "unit.h"
#include "unwind/derivation.h"
#include "unwind/table.h"
#include "unwind/unwinder.h"

using namespace dcprof;
using unwind::Row;

namespace {

/// An image cache in a folder of its own.
class Images {
public:
    Images() {
        ck_assert(mkdtemp(folder_.data()) != nullptr);
        setenv("DCPROF_CACHE_DIR", folder_.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
        cache_.emplace(images::SearchPaths(), notices_);
    }
    Images(const Images&) = delete;
    Images& operator=(const Images&) = delete;
    ~Images() {
        std::error_code ignored;
        cache_.reset();
        std::filesystem::remove_all(folder_, ignored);
    }

    images::ImageCache& cache() { return *cache_; }

    std::shared_ptr<images::Image> from(Bytes bytes) {
        Fd file(memfd_create("image", 0));
        ck_assert(write_fully(file.get(), bytes));
        return cache_->adopt(std::move(file), "image").image;
    }

private:
    std::string folder_ = std::filesystem::temp_directory_path() / "dcprof-rows.XXXXXX";
    Notices notices_;
    std::optional<images::ImageCache> cache_;
};

std::string library_of(const void* symbol) {
    Dl_info info{};
    ck_assert(dladdr(symbol, &info) != 0);
    return read_text_file(info.dli_fname).value_or("");
}

std::string libc() {
    return library_of(dlsym(RTLD_NEXT, "qsort"));
}

std::string workload(const std::string& name = "stacks-nofp") {
    const char* build = getenv("DCPROF_BUILD");  // NOLINT(concurrency-mt-unsafe)
    return read_text_file(std::string(build != nullptr ? build : "build") + "/workloads/" + name)
        .value_or("");
}

bool same_rule(Row a, Row b) {
    a.start = b.start;
    return std::memcmp(&a, &b, sizeof a) == 0;
}

/// The module and the tool must step alike. Going backwards, no lookup follows on the last.
void check_table_against_lookups(const std::shared_ptr<images::Image>& image) {
    unwind::ImageCfi cfi(image);
    const std::vector<Row> rows = cfi.all_rows();
    const auto arch =
        unwind::stepper_arch(image->info().architecture).value_or(DCPROF_UNWIND_X86_64);
    ck_assert(dcprof_unwind_rows_valid(arch, rows.data(), rows.size()));
    ck_assert_uint_gt(rows.size(), 1000);
    size_t inexpressible = 0;
    for (size_t i = rows.size() - 1; i-- > 0;) {
        inexpressible += rows[i].rule == DCPROF_RULE_INEXPRESSIBLE ? 1 : 0;
        if (!same_rule(cfi.row_at(rows[i + 1].start - 1), rows[i]) ||
            !same_rule(cfi.row_at(rows[i].start), rows[i])) {
            ck_abort_msg("the row at offset %#x differs", rows[i].start);
        }
    }
    // Those are longjmp, setcontext and their kin.
    ck_assert_uint_lt(inexpressible, 20);
}

}  // namespace

TEST(the_table_of_libc_agrees_with_single_lookups) {
    check_table_against_lookups(Images().from(as_bytes(libc())));
}

TEST(so_does_that_of_the_dynamic_linker) {
    check_table_against_lookups(Images().from(as_bytes(library_of(&_r_debug))));
}

// A function with more distinct rules than are remembered, which differ only in high bits.
asm(R"(.pushsection .text
    .cfi_startproc
    .set n, 1
    .rept 9000
    nop
    .cfi_offset 3, -8 * (n << 16)
    .set n, n + 1
    .endr
    .cfi_restore 3
    .rept 100
    nop
    .cfi_adjust_cfa_offset 16
    .endr
    nop
    .cfi_endproc
    .popsection)");

TEST(and_that_of_this_program_with_its_odd_function) {
    check_table_against_lookups(
        Images().from(as_bytes(read_text_file("/proc/self/exe").value_or(""))));
}

TEST(an_image_without_section_headers_has_the_same_rules) {
    Images images;
    std::string bytes = workload();
    unwind::ImageCfi whole(images.from(as_bytes(bytes)));
    auto* header = reinterpret_cast<Elf64_Ehdr*>(bytes.data());
    bytes.resize(header->e_shoff);
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    const std::vector<Row> rows = unwind::ImageCfi(images.from(as_bytes(bytes))).all_rows();
    ck_assert_uint_gt(rows.size(), 100);
    for (const Row& row : rows) {
        ck_assert(row.rule == DCPROF_RULE_NONE || row.rule >= DCPROF_RULE_DERIVED ||
                  same_rule(whole.row_at(row.start), row));
    }
}

TEST(rows_are_kept_and_bad_ones_rebuilt) {
    Images images;
    unwind::ImageCfi cfi(images.from(as_bytes(workload())));
    ck_assert(!unwind::load_rows(images.cache(), cfi));
    std::vector<Row> rows = cfi.all_rows();
    unwind::store_rows(images.cache(), cfi, rows);
    const std::vector<Row> kept =
        unwind::load_rows(images.cache(), cfi).value_or(std::vector<Row>());
    ck_assert_uint_eq(kept.size(), rows.size());
    ck_assert_mem_eq(kept.data(), rows.data(), rows.size() * sizeof(Row));

    std::swap(rows[1], rows[2]);
    unwind::store_rows(images.cache(), cfi, rows);
    ck_assert(!unwind::load_rows(images.cache(), cfi));
    rows = cfi.all_rows();
    ck_assert_uint_eq(rows[1].start, kept[1].start);
    unwind::store_rows(images.cache(), cfi, rows);
    ck_assert(unwind::load_rows(images.cache(), cfi).has_value());
}

TEST(processes_share_an_image_until_the_last_forgets_it) {
    Images images;
    const auto image = images.from(as_bytes(workload()));
    unwind::CfiCache cache;
    int asked = 0;
    unwind::Unwinder unwinder(cache, [&](const Mapping&) { return asked++, image; });
    std::vector<Frame> frames;
    for (uint64_t process = 1; process <= 100; process++) {
        const Mapping mapping{process << 20, (process + 1) << 20, 0, FileKey{1 + process % 2},
                              CodeKind::file};
        unwinder.unwind({kNativeArchitecture, mapping.start}, {&mapping, 1}, frames);
    }
    ck_assert_int_eq(asked, 2);
    const std::weak_ptr<unwind::ImageCfi> shared = cache.get(image);
    ck_assert_int_eq(shared.use_count(), 2);  // One for each file.
    unwinder.forget(FileKey{1});
    ck_assert(!shared.expired());
    unwinder.forget(FileKey{2});
    ck_assert(shared.expired());
}

TEST(a_hole_in_the_copy_is_not_a_null_return_address) {
    Images images;
    const auto image = images.from(as_bytes(workload()));
    unwind::CfiCache cache;
    unwind::Unwinder unwinder(cache, [&](const Mapping&) { return std::shared_ptr(image); });
    const Mapping mapping{0, 1 << 20, 0, FileKey{1}, CodeKind::file};
    const std::vector<std::byte> zeros(8192);
    UserState state{.architecture = kNativeArchitecture, .known = ~0U, .stack = zeros};
    state.registers.fill(state.stack_address = 1 << 30);
    for (const Row& row : cache.get(image)->all_rows()) {
        state.pc = row.rule == DCPROF_RULE_SP && state.pc == 0 ? row.start : state.pc;
    }
    std::vector<Frame> frames;
    ck_assert(unwinder.unwind(state, {&mapping, 1}, frames) == DCPROF_END_NO_RULE);
    state.holes = 1;
    ck_assert(unwinder.unwind(state, {&mapping, 1}, frames) == DCPROF_END_COPY);
}

TEST(damaged_cfi_gives_valid_rows_and_bounded_walks) {
    std::mt19937_64 random(3);  // NOLINT(cert-msc*): seeded on purpose
    const std::string original = workload();
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(original.data());
    const auto* segment = reinterpret_cast<const Elf64_Phdr*>(original.data() + header->e_phoff);
    while (segment->p_type != PT_GNU_EH_FRAME) {
        segment++;
    }
    for (int round = 0; round < 100; round++) {
        std::string bytes = original;
        for (int i = 0; i < 20; i++) {
            bytes[segment->p_offset + random() % 1500] = static_cast<char>(random());
        }
        Images images;
        const auto image = images.from(as_bytes(bytes));
        unwind::CfiCache cache;
        const std::vector<Row> rows = cache.get(image)->all_rows();
        const auto arch = unwind::stepper_arch(kNativeArchitecture).value_or(DCPROF_UNWIND_X86_64);
        ck_assert(dcprof_unwind_rows_valid(arch, rows.data(), rows.size()));

        // A stack of addresses in the code and in itself.
        std::vector<uint64_t> stack(512);
        for (uint64_t& word : stack) {
            word = random() % 4 == 0 ? (1 << 30) + random() % 512 * 8
                                     : rows[random() % rows.size()].start + 1;
        }
        const Mapping mapping{0, 1 << 20, 0, FileKey{1}, CodeKind::file};
        unwind::Unwinder unwinder(
            cache, [&](const Mapping&) { return std::shared_ptr(image); }, 50);
        UserState state{kNativeArchitecture, 0, false, ~0U};
        state.stack = std::as_bytes(std::span(stack));
        state.registers.fill(state.stack_address = 1 << 30);
        for (const Row& row : rows) {
            std::vector<Frame> frames;
            state.pc = row.start;
            unwinder.unwind(state, {&mapping, 1}, frames);
            if (frames.empty() || frames.size() > 50) {
                ck_abort_msg("round %d: %zu frames", round, frames.size());
            }
        }
    }
}

TEST(any_bytes_as_code_give_valid_rows_for_all_of_them) {
    std::mt19937_64 random(4);  // NOLINT(cert-msc*): seeded on purpose
    const std::string real = libc();
    for (int round = 0; round < 200; round++) {
        const auto arch = round % 2 == 0 ? DCPROF_UNWIND_X86_64 : DCPROF_UNWIND_ARM64;
        std::string code =
            real.substr(real.size() / 8 + random() % (real.size() / 2), 2000 + round);
        for (int i = 0; i < 5 * round; i++) {
            code[random() % code.size()] = static_cast<char>(random());
        }
        const std::vector<unwind::Derivation::Function> functions{{0, 100}, {101, 0}, {1999, 5000}};
        uint64_t end = 4096;
        for (const unwind::Run& run :
             unwind::Derivation(arch, as_bytes(code), functions).runs(end)) {
            ck_assert(run.start == end && run.end > end && dcprof_unwind_row_valid(arch, &run.row));
            end = run.end;
        }
        ck_assert_uint_eq(end, 4096 + code.size());
    }
}

TEST(a_damaged_go_table_gives_valid_rows_and_bounded_answers) {
    std::mt19937_64 random(5);  // NOLINT(cert-msc*): seeded on purpose
    const std::string original = workload("go-stripped");
    ck_assert_msg(!original.empty(), "Go is not installed");
    const auto file = binary::ElfFile::copy_of(as_bytes(original));
    const Bytes table = file->section(".gopclntab")->bytes;
    for (int round = 0; round < 8; round++) {
        std::string bytes = original;
        for (int i = 0; i < 3000; i++) {
            bytes[table.data() - file->bytes().data() + 100 + random() % (table.size() - 100)] =
                static_cast<char>(random());
        }
        Images images;
        const auto image = images.from(as_bytes(bytes));
        const std::vector<Row> rows = unwind::ImageCfi(image).all_rows();
        ck_assert(dcprof_unwind_rows_valid(*unwind::stepper_arch(kNativeArchitecture), rows.data(),
                                           rows.size()));
        ck_assert(std::ranges::all_of(
            rows, [&](const Row& row) { return image->source_at(row.start).size() <= 256; }));
    }
}
