//! The size thresholds at which the runtime changes strategy, and the names of the strategies.
//!
//! Tests shrink the thresholds, so that small inputs reach every strategy, and assert which ran.

/// The size thresholds of one query.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Tuning {
    /// The most rows in a morsel.
    pub morsel_rows: usize,
    /// The most rows in a chunk.
    pub chunk_rows: usize,
    /// Work on fewer rows than this stays on one thread, since waking a helper costs more.
    pub parallel_rows: usize,
    /// The most slots in a worker's dense group table.
    pub dense_slots: usize,
    /// The number of groups at which a worker's hash table is flushed to radix partitions.
    pub local_groups: usize,
    /// The most rows in a sorted run. Sorting one cannot be cancelled.
    pub run_rows: usize,
    /// From this many matches per row on, an input of a join is grouped first if it can be.
    pub early_fan_out: usize,
    /// About the most bytes of a text file in a morsel.
    pub block_bytes: usize,
    /// Partitions are run together up to this many rows.
    pub task_rows: usize,
    /// A partition of more rows is split, however much memory there is.
    pub partition_rows: usize,
    /// Whether a `partitioned` query writes every block to the disk, and so makes no attempt in memory.
    pub always_spills: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            morsel_rows: 1 << 16,
            chunk_rows: 1 << 10,
            parallel_rows: 1 << 13,
            dense_slots: 1 << 18,
            local_groups: 1 << 15,
            run_rows: 1 << 17,
            early_fan_out: 8,
            block_bytes: 1 << 20,
            task_rows: 1 << 19,
            partition_rows: 1 << 31,
            always_spills: false,
        }
    }
}

/// A choice that the runtime made from what it measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strategy {
    /// A condition on one narrow column became a range of its codes.
    CodeRange,
    /// A condition on one narrow column became a truth table over its codes.
    CodeTable,
    /// A `like` searched the texts of a chunk in one pass.
    JoinedSearch,
    /// A key was computed once per code of its column.
    KeyPerCode,
    /// A key was interned once per row of its table.
    KeyPerRow,
    /// A dictionary's codes served as the words of a key.
    CodesAsKeys,
    /// Row ids served as the words of text, since another part of the key is unique in its table.
    RowsAsKeys,
    /// Several parts of a key shared a word.
    PackedKey,
    /// A key that is no integer was interned.
    InternedKey,
    /// A join's keys are unique and addressed directly.
    DirectJoin,
    /// A join's keys repeat and are addressed directly.
    DirectMultiJoin,
    /// A join of several keys addresses one of them directly, and compares the others.
    PartlyDirectJoin,
    /// Another input of a join graph than the first was streamed.
    Reordered,
    /// The largest input of a join graph was built, since a sample showed that few of its rows are left.
    Sampled,
    /// A join's keys are hashed.
    HashJoin,
    /// A part of a join's key that was evaluated ahead of its guards has failed, and was left out.
    HintDropped,
    /// An input of a join was grouped first, since the join multiplies its rows.
    GroupedEarly,
    /// A join table was built by several threads.
    ParallelBuild,
    /// Rows were tested against an exact bitmap of a join's keys.
    BitmapFilter,
    /// Rows were tested against a Bloom filter of a join's keys.
    BloomFilter,
    /// A join's filter was switched off, since it rejected little.
    FilterDropped,
    /// A pipeline was skipped, since no row could pass it.
    Skipped,
    /// A row group, or a zone of a table, was skipped by its statistics.
    Pruned,
    /// Rows were looked up by the key of a map, a set or a keyed table.
    SoughtKeys,
    /// Rows were looked up in another index of a keyed table.
    SoughtIndex,
    /// Only a range of a sorted map or set was scanned.
    SoughtRange,
    /// A top-N stopped early, since its source has that order.
    SourceOrder,
    /// Pages of a row group were skipped by the file's page index.
    SkippedPages,
    /// A row group was skipped by the file's Bloom filter.
    FileBloomFilter,
    /// A table's columns were copied from their sources, with no rows in between.
    GatheredColumns,
    /// A column of a table is that of its source.
    SharedColumn,
    /// Groups were found in an array, by packed key.
    DenseGroups,
    /// Groups were found in a worker's hash table.
    LocalGroups,
    /// Hashing reduced too little, so only neighbouring rows were grouped before partitioning.
    GroupedRuns,
    /// Groups were merged by radix partition.
    PartitionedGroups,
    /// Groups came in the order of their keys, and so were neither hashed nor merged.
    AscendingGroups,
    /// The rows of a window came in its order, and were only dealt to their few partitions.
    CountingSort,
    /// A sort kept only its first rows.
    TopN,
    /// A sort's keys were packed into 64 bits.
    PackedSort,
    /// A sort's keys were packed into 128 bits.
    WideSort,
    /// Only the start of a sort's keys fitted into 128 bits.
    PrefixSort,
    /// The last parts of a sort's key were left out, since the rows came in their order.
    Presorted,
    /// A sort's keys were compared as bytes.
    ByteSort,
    /// A top-N took morsels from the end of its source, since its rows came in the opposite order.
    Backward,
    /// A window's partition was shared among threads.
    SplitPartition,
    /// A sort's runs were merged by one thread.
    SerialSort,
    /// A sort's runs were merged by several threads.
    ParallelSort,
    /// Rows were written to a spill file.
    Spilled,
    /// A partition was split by more bits of its hashes, or by ranges of its sort keys.
    Repartitioned,
    /// A partition was cut into slices.
    Sliced,
    /// A partition did not fit after all, and was begun again in parts.
    Retried,
    /// Rows were aggregated in place of going through an exchange.
    Absorbed,
    /// Rows without a match were dropped before an exchange.
    ExchangeFilter,
    /// The rows of an exchange went to every process of a cluster.
    Broadcast,
}

impl Strategy {
    /// For a profile.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CodeRange => "a range of codes",
            Self::CodeTable => "a truth table of codes",
            Self::JoinedSearch => "to search whole chunks of text",
            Self::SoughtKeys => "to look rows up by their key",
            Self::SoughtIndex => "to look rows up in an index",
            Self::SoughtRange => "to seek a range of keys",
            Self::SourceOrder => "to scan in the order of the key",
            Self::SkippedPages => "to skip pages by their index",
            Self::FileBloomFilter => "to skip row groups by a Bloom filter",
            Self::KeyPerCode => "a key per code",
            Self::KeyPerRow => "a key per row of its table",
            Self::CodesAsKeys => "dictionary codes as keys",
            Self::RowsAsKeys => "row ids as keys",
            Self::PackedKey => "a packed key",
            Self::GatheredColumns => "to gather columns",
            Self::SharedColumn => "to share a column",
            Self::InternedKey => "interned keys",
            Self::DirectJoin => "a direct table",
            Self::DirectMultiJoin => "a direct table with repeats",
            Self::PartlyDirectJoin => "a direct table on one key",
            Self::Reordered => "another join order",
            Self::Sampled => "by a sample",
            Self::HashJoin => "a hash table",
            Self::HintDropped => "to drop a key that failed",
            Self::GroupedEarly => "to group before the join",
            Self::ParallelBuild => "a parallel build",
            Self::BitmapFilter => "a bitmap filter",
            Self::BloomFilter => "a Bloom filter",
            Self::FilterDropped => "to drop a key filter",
            Self::Skipped => "to skip the pipeline",
            Self::Pruned => "to skip rows by their bounds",
            Self::DenseGroups => "dense groups",
            Self::LocalGroups => "hashed groups",
            Self::GroupedRuns => "grouped runs",
            Self::PartitionedGroups => "partitioned groups",
            Self::AscendingGroups => "groups in the order of their keys",
            Self::CountingSort => "a counting sort",
            Self::TopN => "a top-N",
            Self::PackedSort => "keys of 64 bits",
            Self::WideSort => "keys of 128 bits",
            Self::PrefixSort => "key prefixes of 128 bits",
            Self::Presorted => "to skip keys that are in order",
            Self::ByteSort => "keys of bytes",
            Self::Backward => "to scan from the end",
            Self::SplitPartition => "to split a partition",
            Self::SerialSort => "a serial merge",
            Self::ParallelSort => "a parallel merge",
            Self::Spilled => "to spill",
            Self::Repartitioned => "to split partitions",
            Self::Sliced => "slices of a partition",
            Self::Retried => "to begin a partition again",
            Self::Absorbed => "to aggregate before the exchange",
            Self::Broadcast => "to send these rows to every process",
            Self::ExchangeFilter => "a filter of the other side's keys",
        }
    }
}
