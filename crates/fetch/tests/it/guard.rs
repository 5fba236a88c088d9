use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use skillyard_fetch::{FetchError, GuardedClient, is_public};

/// A loopback server that gives one answer to everyone, with its port and its count of connections.
fn mock(answer: String) -> (u16, Arc<AtomicUsize>) {
    let (listener, calls) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (port, counter) = (listener.local_addr().unwrap().port(), calls.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            counter.fetch_add(1, Ordering::SeqCst);
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(answer.as_bytes()).unwrap();
        }
    });
    (port, calls)
}

fn hello() -> (u16, Arc<AtomicUsize>) {
    mock("HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\nhello".into())
}

async fn get(allowed: &[&str], url: String, max_bytes: usize) -> Result<http::Response<Vec<u8>>, FetchError> {
    let allowed: Vec<_> = allowed.iter().map(|host| host.to_string()).collect();
    GuardedClient::new(&allowed).unwrap().send(http::Request::get(url).body(Vec::new()).unwrap(), max_bytes).await
}

#[test]
fn only_globally_reachable_addresses_are_public() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.255.255 192.168.0.1 198.18.0.1 224.0.0.1 \
                   255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1";
    let public = "9.255.255.255 11.0.0.0 172.32.0.0 100.128.0.0 2600::1 ::ffff:11.0.0.0 64:ff9b::b00:0";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn a_private_host_is_never_connected_to_however_it_is_spelt() {
    let (port, calls) = hello();
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let answer = get(&["other.internal"], format!("http://{host}:{port}/"), 100).await;
        assert!(matches!(answer, Err(FetchError::Private(_))), "{host}: {answer:?}");
    }
    assert_eq!(calls.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_listed_host_is_reached_and_its_answer_is_bounded() {
    let url = format!("http://127.0.0.1:{}/", hello().0);
    assert_eq!(get(&["127.0.0.1"], url.clone(), 5).await.unwrap().body(), b"hello");
    assert!(matches!(get(&["127.0.0.1"], url, 4).await, Err(FetchError::TooLarge(4))));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (target, calls) = hello();
    let (port, _) =
        mock(format!("HTTP/1.1 302 Found\r\nlocation: http://127.0.0.1:{target}/\r\ncontent-length: 0\r\n\r\n"));
    assert_eq!(get(&["127.0.0.1"], format!("http://127.0.0.1:{port}/"), 100).await.unwrap().status(), 302);
    assert_eq!(calls.load(Ordering::SeqCst), 0);
}
