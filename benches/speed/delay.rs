//! A TCP proxy that adds a round trip. TLS passes through it untouched.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// It serves until the process ends. It uses threads, whose timers are finer than tokio's millisecond.
pub struct Delay {
    pub address: SocketAddr,
    from_server: Arc<AtomicU64>,
}

impl Delay {
    pub fn start(server: SocketAddr, round_trip: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let delay = Self { address: listener.local_addr().unwrap(), from_server: Arc::default() };
        let from_server = delay.from_server.clone();
        spawn(move || {
            for client in listener.incoming().flatten() {
                let from_server = from_server.clone();
                spawn(move || {
                    // The TCP handshake.
                    sleep(round_trip);
                    let server = TcpStream::connect(server)?;
                    let upstream = (client.try_clone()?, server.try_clone()?);
                    spawn(move || carry(upstream.0, upstream.1, round_trip / 2, &AtomicU64::default()));
                    carry(server, client, round_trip / 2, &from_server)
                });
            }
        });
        delay
    }

    pub fn bytes_from_server(&self) -> u64 {
        self.from_server.load(Ordering::Relaxed)
    }
}

/// Reading goes on while earlier bytes are still on their way, so the delay does not limit throughput.
fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration, count: &AtomicU64) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (queue, in_flight) = mpsc::channel::<(Instant, Vec<u8>)>();
    spawn(move || {
        for (due, bytes) in in_flight {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Write)
    });
    let mut buffer = vec![0; 1 << 18];
    while let length @ 1.. = from.read(&mut buffer)? {
        count.fetch_add(length as u64, Ordering::Relaxed);
        queue.send((Instant::now() + delay, buffer[..length].to_vec())).map_err(io::Error::other)?;
    }
    Ok(())
}
