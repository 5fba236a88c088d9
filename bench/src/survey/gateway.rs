//! What the gateway adds to a load, and how soon it is ready. The registry's signature is checked at every call.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::stage::{Sample, Stage};
use crate::{
    client::{Call, Style, tool_text},
    report::{size, typical},
    servers::COLLECTION,
    usage,
};

const GATEWAY: &str = "Gateway";
const ADDED: Duration = Duration::from_millis(2);
const READY: Duration = Duration::from_millis(50);
const LONGEST_LISTING: Duration = Duration::from_secs(60);

struct Gateway {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Gateway {
    /// Returns when it has listed its tools.
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut gateway = Self { answers: BufReader::new(child.stdout.take().context("it has no output")?), child };
        let about = json!({"name": "bench", "version": "1"});
        gateway
            .request("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about}))?;
        gateway.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        ensure!(gateway.request("tools/list", json!({}))?["tools"][2].is_object(), "it listed too few tools");
        Ok(gateway)
    }

    fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.child.stdin.as_mut().context("it has no input")?.write_all(format!("{message}\n").as_bytes())?)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(serde_json::from_str::<Value>(&line)?["result"].take())
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Sample> {
        let start = Instant::now();
        let mut ask = || self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let mut result = ask()?;
        // A search does not wait for the whole of a very long listing.
        while tool_text(&result)?.contains("team is slow") && start.elapsed() < LONGEST_LISTING {
            sleep(Duration::from_millis(50));
            result = ask()?;
        }
        ensure!(tool_text(&result)?.contains("<remote-skill-"), "{tool} gave {result}");
        Ok((start.elapsed(), tool_text(&result)?.len()))
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub(super) fn measure(stage: &mut Stage) -> Result<()> {
    let (home, skillyard) = (stage.setup.home(), &stage.skillyard);
    let url = format!("http://{}/mcp/{COLLECTION}", skillyard.address());
    skillyard.run(&["gateway", "add", "team", &url, "--token", &stage.token])?;
    // `gateway trust` wants a person at a terminal.
    let key =
        serde_json::from_str::<Value>(&skillyard.run(&["key", "list", "--json"])?.stdout)?["keys"][0]["key"].take();
    let mut server: Value = serde_json::from_slice(&fs::read(home.join("gateway/team/server.json"))?)?;
    server["trust"] = json!({"key": key, "unreviewed": true});
    fs::write(home.join("gateway/team/server.json"), server.to_string())?;
    stage.rest()?;

    let start = || Gateway::start(&mut skillyard.command(&["gateway", "serve"]));
    let (ready, mut gateway) = (typical(start)?, start()?);
    let (mut client, names) = (stage.member(Style::Handshake)?, stage.visited.clone());
    let (direct, (_, listed)) = (typical(|| client.call(&Call::load(&names[0])))?, client.list_all()?);
    stage.sheet.record(GATEWAY, "Start, until it has listed its tools", ready, stage.floors.start);
    stage.sheet.hold_to(READY, "the gateway's start", ready);
    for when in ["first", "again"] {
        let load = |name| gateway.call("load_skill", json!({"skill": format!("team/{COLLECTION}/{name}")}));
        let samples = names.iter().map(load).collect::<Result<Vec<_>>>()?;
        stage.record(GATEWAY, &format!("`load_skill`, {when}"), &samples, direct)?;
        if when == "again" {
            let mean = samples.iter().map(|sample| sample.0).sum::<Duration>() / samples.len() as u32;
            stage.sheet.hold_to(direct + ADDED, "a warm load through the gateway", mean);
        }
    }
    let find = |name| gateway.call("find_skills", json!({"query": name}));
    let samples = names.iter().map(find).collect::<Result<Vec<_>>>()?;
    stage.record(GATEWAY, "`find_skills`, first, beside a listing", &samples[..1], listed)?;
    stage.record(GATEWAY, "`find_skills`, later", &samples[1..], Duration::ZERO)?;
    let peak = usage::memory(nix::unistd::Pid::from_raw(gateway.child.id().try_into()?))?.peak;
    stage.sheet.note(&format!("the gateway's peak was {}", size(peak)));
    Ok(())
}
