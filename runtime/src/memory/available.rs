//! The memory that this process may use, from Linux's own files.

use std::fs::read_to_string;
use std::path::Path;
use std::sync::LazyLock;

/// Where those files are not.
const ASSUMED_BYTES: usize = 1 << 31;

/// That of a `partitioned` query that is given none.
pub(crate) fn default_limit() -> usize {
    static AVAILABLE: LazyLock<usize> = LazyLock::new(|| available(Path::new("/")).unwrap_or(ASSUMED_BYTES));
    *AVAILABLE / 2
}

/// The least of the machine's memory, the caps of the process's control group and those above it, and its own limits.
fn available(root: &Path) -> Option<usize> {
    let read = |path: &Path| read_to_string(root.join(path)).unwrap_or_default();
    let after = |file: &str, label: &str| -> Option<usize> {
        read(Path::new(file)).lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
    };
    let mut caps = Vec::from_iter(after("proc/meminfo", "MemTotal:").map(|kibibytes| kibibytes.saturating_mul(1024)));
    caps.extend(["Max address space", "Max data size"].iter().filter_map(|label| after("proc/self/limits", label)));
    for line in read(Path::new("proc/self/cgroup")).lines() {
        let (folder, file, group) = match Vec::from_iter(line.splitn(3, ':'))[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        // A container has its own group at the top, whatever the path says.
        let cap = |group: &Path| read(&Path::new(folder).join(group).join(file)).trim().parse::<usize>().ok();
        caps.extend(Path::new(group.trim_start_matches('/')).ancestors().filter_map(cap));
    }
    caps.into_iter().min()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_least_cap_counts() {
        let root = tempfile::tempdir().unwrap();
        let with = |path: &str, text: &str| {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
            super::available(root.path())
        };
        assert_eq!(with("proc/self/limits", "Max address space         unlimited   unlimited   bytes\n"), None);
        assert_eq!(with("proc/meminfo", "MemTotal:       8 kB\nMemFree:  1 kB\n"), Some(8192));
        with("proc/self/cgroup", "4:cpu,memory:/docker/abc\n0::/pods/one\n");
        assert_eq!(with("sys/fs/cgroup/pods/one/memory.max", "max\n"), Some(8192));
        assert_eq!(with("sys/fs/cgroup/pods/memory.max", "5000\n"), Some(5000));
        assert_eq!(with("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n"), Some(4000));
        assert_eq!(with("proc/self/limits", "Max data size             3000   unlimited   bytes\n"), Some(3000));
    }
}
