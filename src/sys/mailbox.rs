//! Lets the processes that are forked from this one leave it messages, called letters. The kernel says which user wrote
//! each.
//!
//! Nothing reaches a disk, and nobody has to listen: the letters wait in a socket's buffer.

use super::user::User;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, sockopt};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixDatagram;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

const MAX_LETTERS: usize = 4096;
const MAX_LETTER_BYTES: usize = 256 << 10;
/// The kernel grants less, unless `net.core.wmem_max` has been raised.
const BUFFER_BYTES: usize = 16 << 20;
const NO_HASH: u64 = 0;

type Hashes = [AtomicU64; MAX_LETTERS];

pub struct Mailbox {
    sender: UnixDatagram,
    receiver: UnixDatagram,
    /// Of the letters so far, in memory that all the processes share.
    hashes: NonNull<Hashes>,
}

// SAFETY: the pointer leads to atomics, which live as long as the mailbox.
unsafe impl Send for Mailbox {}
// SAFETY: the same.
unsafe impl Sync for Mailbox {}

impl Mailbox {
    pub fn new() -> io::Result<Self> {
        let (sender, receiver) = UnixDatagram::pair()?;
        sender.set_nonblocking(true)?;
        sockopt::set_socket_send_buffer_size(&sender, BUFFER_BYTES)?;
        sockopt::set_socket_passcred(&receiver, true)?;
        Ok(Self {
            sender,
            receiver,
            hashes: map_shared()?,
        })
    }

    /// Does nothing if this user has posted the same letter before, so workers that come and go never fill the box.
    pub fn post(&self, letter: &[u8]) -> io::Result<()> {
        let mut hasher = DefaultHasher::new();
        (rustix::process::getuid().as_raw(), letter).hash(&mut hasher);
        let hash = hasher.finish().max(NO_HASH + 1);
        // SAFETY: it is mapped until the mailbox is dropped.
        let hashes = unsafe { self.hashes.as_ref() };
        for place in hashes {
            match place.compare_exchange(NO_HASH, hash, SeqCst, SeqCst) {
                Ok(_) => return self.sender.send(letter).map(drop),
                Err(earlier) if earlier == hash => return Ok(()),
                Err(_) => {}
            }
        }
        Err(io::ErrorKind::QuotaExceeded.into())
    }

    /// Takes out the oldest letter.
    pub fn take(&self) -> Option<(User, Vec<u8>)> {
        let mut letter = vec![0; MAX_LETTER_BYTES];
        let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmCredentials(1))];
        let mut postmarks = RecvAncillaryBuffer::new(&mut room);
        let buffers = &mut [IoSliceMut::new(&mut letter)];
        let received = net::recvmsg(&self.receiver, buffers, &mut postmarks, RecvFlags::DONTWAIT);
        letter.truncate(received.ok()?.bytes);
        let RecvAncillaryMessage::ScmCredentials(writer) = postmarks.drain().next()? else {
            return None;
        };
        let user = User {
            id: writer.uid,
            group: writer.gid,
        };
        Some((user, letter))
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // SAFETY: it is this mailbox's own mapping.
        unsafe { libc::munmap(self.hashes.as_ptr().cast(), size_of::<Hashes>()) };
    }
}

fn map_shared() -> io::Result<NonNull<Hashes>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
    let anywhere = std::ptr::null_mut();
    // SAFETY: a new mapping, whose zeroes are valid atomics.
    let start = unsafe { libc::mmap(anywhere, size_of::<Hashes>(), access, flags, -1, 0) };
    NonNull::new(start.cast())
        .filter(|_| start != libc::MAP_FAILED)
        .ok_or_else(io::Error::last_os_error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_letter_that_is_posted_again_and_again_arrives_once() {
        let mailbox = Mailbox::new().unwrap();
        for _ in 0..10_000 {
            mailbox.post(b"shop").unwrap();
        }
        mailbox.post(b"blog").unwrap();
        let letters: Vec<_> = std::iter::from_fn(|| mailbox.take()).collect();
        let user = User {
            id: rustix::process::getuid(),
            group: rustix::process::getgid(),
        };
        assert_eq!(letters, [(user, b"shop".into()), (user, b"blog".into())]);
    }
}
