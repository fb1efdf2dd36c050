//! `delay PORT MILLISECONDS` prints the address of a proxy for that port on loopback, and ends with its input.

use std::time::Duration;

use pipewright_cloud_tests::{Action, Proxy};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, port, millis] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: delay PORT MILLISECONDS".into());
    };
    let (proxy, delay) =
        (Proxy::start(Some(([127, 0, 0, 1], port.parse()?).into()))?, Duration::from_millis(millis.parse()?));
    proxy.set(move |_| Action::Pass(delay));
    println!("{}", proxy.address);
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
    Ok(())
}
