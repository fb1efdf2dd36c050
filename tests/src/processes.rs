//! Runs a test in real processes on loopback: the test's program starts itself once for each rank.

use std::io::{Read, Seek};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use pipewright::Cluster;

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(600);

/// Of this process, if a test has started it.
pub fn rank() -> Option<usize> {
    std::env::var_os("TEST_FOLDER")?;
    std::env::var("PIPEWRIGHT_RANK").ok()?.parse().ok()
}

/// It is never dropped, so each test also has its processes exit with a live cluster.
pub fn cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::from_env().unwrap());
    &CLUSTER
}

/// One that all processes of the test share.
pub fn folder() -> PathBuf {
    std::env::var_os("TEST_FOLDER").expect("a test has started this process").into()
}

/// Runs `body` in each of this many processes. It must be a closure that is written in the test.
pub fn on_processes(count: usize, body: impl FnOnce(&'static Cluster)) {
    if rank().is_some() {
        return body(cluster());
    }
    let processes = Processes::new(count, &body);
    processes.succeed((0..count).map(|rank| processes.start(rank, &[])).collect());
}

/// The processes of one test.
pub struct Processes {
    /// For the test harness.
    pub arguments: Vec<String>,
    /// By rank.
    pub hosts: Vec<SocketAddr>,
    /// What each runs.
    pub program: PathBuf,
    /// See [`folder`].
    pub folder: tempfile::TempDir,
}

/// It is killed when dropped.
pub struct Process {
    /// The process itself.
    pub child: Child,
    output: std::fs::File,
    start: Instant,
}

impl Processes {
    /// They run the test in which the closure is written.
    pub fn new<F>(count: usize, _in_test: &F) -> Self {
        let name = std::any::type_name::<F>().split_once("::").unwrap().1.trim_end_matches("::{{closure}}");
        // With an address of its own, no other test can take a port between its choice and its use.
        let own = Ipv4Addr::new(127, fastrand::u8(1..), fastrand::u8(..), fastrand::u8(1..255));
        let address = if cfg!(target_os = "linux") { own } else { Ipv4Addr::LOCALHOST };
        let listeners = Vec::from_iter((0..count).map(|_| TcpListener::bind((address, 0)).unwrap()));
        Self {
            arguments: ["--exact", name, "--include-ignored"].map(str::to_owned).into(),
            hosts: listeners.iter().map(|listener| listener.local_addr().unwrap()).collect(),
            program: std::env::current_exe().unwrap(),
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// These variables take the place of the usual ones.
    pub fn start(&self, rank: usize, variables: &[(&str, &str)]) -> Process {
        let (hosts, output) =
            (Vec::from_iter(self.hosts.iter().map(SocketAddr::to_string)), tempfile::tempfile().unwrap());
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(["--nocapture", "--test-threads=1"]).env("TEST_FOLDER", self.folder.path());
        command.env("PIPEWRIGHT_HOSTS", hosts.join(",")).env("PIPEWRIGHT_RANK", rank.to_string());
        command
            .env("PIPEWRIGHT_SECRET", "a secret of the tests")
            .env("RUST_BACKTRACE", "0")
            .envs(variables.iter().copied());
        command.stdout(output.try_clone().unwrap()).stderr(output.try_clone().unwrap());
        // A program that was just copied is busy for as long as another thread's fork holds it open.
        let busy = |error: &std::io::Error| error.kind() == std::io::ErrorKind::ExecutableFileBusy;
        let child = std::iter::repeat_with(|| command.spawn()).find(|child| !child.as_ref().is_err_and(busy));
        Process { child: child.unwrap().unwrap(), output, start: Instant::now() }
    }

    /// Asserts that each has run a test, and passed. Gives what the first has printed.
    pub fn succeed(&self, mut processes: Vec<Process>) -> String {
        let ends = Vec::from_iter(processes.iter_mut().map(Process::wait));
        let has_passed =
            |(status, output): &(ExitStatus, String)| status.success() && !output.contains("running 0 tests");
        let report = Vec::from_iter(ends.iter().map(|(status, output)| format!("==== {status}\n{output}")));
        assert!(ends.iter().all(has_passed), "{}", report.concat());
        ends[0].1.clone()
    }
}

impl Process {
    /// Gives how it has ended, and all that it has printed.
    pub fn wait(&mut self) -> (ExitStatus, String) {
        let mut output = String::new();
        while self.child.try_wait().unwrap().is_none() && self.start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = self.child.kill();
        let status = self.child.wait().unwrap();
        self.output.rewind().and_then(|()| self.output.read_to_string(&mut output)).unwrap();
        (status, output)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
