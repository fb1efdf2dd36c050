"""Drives rust-analyzer over LSP, and checks completion, hover and go-to-definition in and after queries.

It needs `rust-analyzer` on the PATH, and the source of Rust's standard library: `python3 tests/editor.py`.
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = ROOT / "target/editor"
MAIN = CRATE / "src/main.rs"

PROGRAM = """use pipewright::{Date, Record, Table, query};
#[derive(Record)]
struct Order {
    customer: u32,
    total: i64,
    placed: Date,
}
struct Customer {
    id: u32,
    name: String,
    orders: Vec<Order>,
}
fn report(orders: &[Order], table: &Table<Order>, customers: Vec<Customer>, by_id: std::collections::HashMap<u32, Customer>) {
    BODY
}
fn main() {}
"""

TOTALS = """let rows = query! {
        from o in orders join c in &customers on o.customer == c.id
        group by c.name select name, revenue: sum(o.total)
    }.run().unwrap();"""

# `$` is the cursor. A definition is given by a text on its line.
CHECKS = [
    ("completion", "query! { from o in orders where o.$ };", ["customer", "total", "placed"]),
    ("completion", "query! { from o in table where o.to$ > 1 select o.customer };", ["total"]),
    ("completion", "query! { from o in orders where o.$\n select o.total };", ["customer"]),
    ("completion", "query! { from o in orders join c in &customers on o.customer == c.$ };", ["id", "name"]),
    ("completion", "query! { from o in table group by o.customer select sum(o.$) };", ["total"]),
    ("completion", "query! { from o in orders where o.placed.$ };", ["year"]),
    ("completion", "query! { from s in (from o in orders select o.placed, paid: o.total) where s.$ };", ["placed", "paid"]),
    ("completion", "query! { from s in (from o in orders where o.$) select s.total };", ["customer"]),
    ("completion", "query! { with big = (from o in table select paid: o.total) from b in big where b.$ };", ["paid"]),
    ("completion", "query! { with big = (from o in table where o.$) from b in big };", ["placed"]),
    ("completion", "query! { from c in &customers from o in c.orders where o.$ };", ["total"]),
    ("completion", "let pairs = [(1, &orders[0])]; query! { from (n, o) in &pairs where o.$ };", ["total"]),
    ("completion", "query! { from Order { placed, .. } in orders where placed.$ };", ["year"]),
    ("completion", "query! { from o in orders let Order { placed: day, .. } = o where day.$ };", ["year"]),
    ("completion", "let last = [Some(&orders[0])]; query! { from l in &last where let Some(o) = l && o.$ };", ["total"]),
    ("completion", "query! { from o in orders select ref o.$ };", ["customer"]),
    ("completion", "query! { from o in orders select order: { o.customer, o.$ } };", ["total"]),
    ("completion", "query! { from c in &customers select collect(from o in orders where o.$) };", ["total"]),
    ("completion", "query! { from c in by_id.values() where c.$ };", ["name"]),
    ("completion", "query! { from (id, c) in &by_id where c.$ };", ["name"]),
    ("completion", "let all = query! { from o in orders select ref o }; query! { from o in all where o.$ };", ["total"]),
    ("completion", TOTALS + " rows[0].$;", ["name", "revenue"]),
    ("hover", "query! { from o in orders where o.total > 1 select o.to$tal };", ["total: i64"]),
    ("hover", "query! { from o in table select o.pla$ced };", ["placed: Date"]),
    ("hover", "query! { from s in (from o in orders select o.to$tal) where s.total > 1 };", ["total: i64"]),
    ("hover", TOTALS + " let na$me = &rows[0].name;", ["String"]),
    ("hover", TOTALS + " let reve$nue = rows[0].revenue;", ["i64"]),
    ("definition", "query! { from o in table where o.total > 1 select o.to$tal };", ["total: i64"]),
    ("definition", TOTALS + " rows[0].reve$nue;", ["revenue: sum"]),
]


class Server:
    def __init__(self):
        self.process = subprocess.Popen(["rust-analyzer"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=CRATE)
        self.requests = 0

    def notify(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait_for(self, test):
        while True:
            headers = dict(line.split(b": ") for line in iter(lambda: self.process.stdout.readline().strip(), b""))
            if test(message := json.loads(self.process.stdout.read(int(headers[b"Content-Length"])))):
                return message

    def request(self, method, params):
        self.requests += 1
        self.notify(method, params, id=self.requests)
        return self.wait_for(lambda message: message.get("id") == self.requests and "method" not in message).get("result")


def found(kind, result, text):
    if kind == "completion":
        return [item.get("filterText", item["label"]) for item in result["items"]]
    if kind == "hover":
        return result["contents"]["value"]
    return "\n".join(text.splitlines()[place["range"]["start"]["line"]] for place in result if place["uri"] == MAIN.as_uri())


def main():
    MAIN.parent.mkdir(parents=True, exist_ok=True)
    MAIN.write_text(PROGRAM.replace("BODY", ""))
    dependency = f"pipewright = {{ path = {json.dumps(str(ROOT / 'runtime'))} }}"
    (CRATE / "Cargo.toml").write_text(f'[package]\nname = "editor"\nedition = "2024"\n[dependencies]\n{dependency}\n[workspace]\n')

    server, document, failures = Server(), {"uri": MAIN.as_uri()}, 0
    options = {"checkOnSave": False, "cachePriming": {"enable": False}}
    capabilities = {"experimental": {"serverStatusNotification": True}}
    server.request("initialize", {"rootUri": CRATE.as_uri(), "capabilities": capabilities, "initializationOptions": options})
    server.notify("initialized", {})
    server.wait_for(lambda message: message.get("method") == "experimental/serverStatus" and message["params"]["quiescent"])
    server.notify("textDocument/didOpen", {"textDocument": document | {"languageId": "rust", "version": 0, "text": ""}})
    for version, (kind, body, expected) in enumerate(CHECKS, 1):
        before, after = PROGRAM.replace("BODY", body).split("$")
        change = {"textDocument": document | {"version": version}, "contentChanges": [{"text": before + after}]}
        server.notify("textDocument/didChange", change)
        cursor = {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}
        result = server.request(f"textDocument/{kind}", {"textDocument": document, "position": cursor})
        answer = found(kind, result, before + after) if result else ""
        passed = all(text in answer for text in expected)
        failures += not passed
        print("ok    " if passed else "FAILED", kind, " ".join(body.removeprefix(TOTALS).split()), "" if passed else repr(answer)[:200])
    server.process.kill()
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
