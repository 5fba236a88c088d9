//! One keep-alive HTTP/1.1 connection.

use std::{
    fmt,
    io::{ErrorKind, Read, Write},
    net::{SocketAddr, TcpStream},
};

use anyhow::{Context, Result, bail};

use crate::{interrupt, process::PATIENCE};

/// Most answers then take one system call.
const FIRST_READ: usize = 64 << 10;

pub(crate) struct Connection(TcpStream);

pub(crate) struct Response<'a> {
    pub(crate) status: u16,
    pub(crate) is_cached: bool,
    head: &'a [u8],
    pub(crate) body: &'a [u8],
}

impl Response<'_> {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut fields = str::from_utf8(self.head).ok()?.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(field, _)| field.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

impl fmt::Display for Response<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "status {}, {} bytes: {:.300}", self.status, self.body.len(), String::from_utf8_lossy(self.body))
    }
}

impl Connection {
    pub(crate) fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(stream))
    }

    pub(crate) fn send(&mut self, request: &[u8]) -> Result<()> {
        interrupt::check()?;
        Ok(self.0.write_all(request)?)
    }

    /// The buffer is the caller's, so that many connections can share one that stays in the CPU's cache.
    pub(crate) fn receive<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Result<Response<'a>> {
        buffer.resize(buffer.len().max(FIRST_READ), 0);
        let mut filled = 0;
        let (status, is_cached, body) = loop {
            filled += self.read(&mut buffer[filled..])?;
            let mut headers = [httparse::EMPTY_HEADER; 32];
            let mut head = httparse::Response::new(&mut headers);
            if let httparse::Status::Complete(start) = head.parse(&buffer[..filled])? {
                let header = |name| head.headers.iter().find(|h| h.name.eq_ignore_ascii_case(name)).map(|h| h.value);
                let length = header("content-length").context("an answer was streamed, not sent as plain JSON")?;
                let length: usize = str::from_utf8(length)?.parse()?;
                let is_cached = header("cache-status").is_some_and(|value| value == b"skillyard; hit");
                break (head.code.unwrap_or_default(), is_cached, start..start + length);
            }
        };
        buffer.resize(buffer.len().max(body.end), 0);
        while filled < body.end {
            filled += self.read(&mut buffer[filled..body.end])?;
        }
        Ok(Response { status, is_cached, head: &buffer[..body.start], body: &buffer[body] })
    }

    fn read(&mut self, into: &mut [u8]) -> Result<usize> {
        loop {
            match self.0.read(into) {
                Ok(0) => bail!("the server closed the connection"),
                Err(error) if error.kind() == ErrorKind::Interrupted => interrupt::check()?,
                outcome => return outcome.context("cannot read an answer"),
            }
        }
    }
}
