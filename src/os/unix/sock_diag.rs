//! Asks Linux who owns a TCP socket. The messages are those of `sock_diag(7)`.

use std::io;
use std::net::{IpAddr, SocketAddr};

use rustix::io::Errno;
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

const NLMSG_ERROR: u16 = 2;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;
const IPPROTO_TCP: u8 = 6;
const TCP_LISTEN: u8 = 10;

/// An `nlmsghdr` and an `inet_diag_req_v2`.
const REQUEST_LENGTH: u32 = 72;
/// An `nlmsghdr` and an `inet_diag_msg`. The attributes that follow them are not needed.
const REPLY_LENGTH: usize = 88;

// Where the fields of a reply begin.
const TYPE: usize = 4;
const ERROR: usize = 16;
const STATE: usize = 17;
const UID: usize = 80;
const INODE: usize = 84;

/// The user id of the open socket that is connected from `source` to `destination`, if there is one.
///
/// The kernel looks in a hash table, and has queued its reply by the time that `send` returns.
pub(super) fn owner(source: SocketAddr, destination: SocketAddr) -> io::Result<Option<u32>> {
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel = socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
    send(&kernel, &request(source, destination), SendFlags::DONTWAIT)?;
    let mut reply = [0; REPLY_LENGTH];
    let (length, _) = recv(&kernel, &mut reply, RecvFlags::DONTWAIT)?;

    let word = |at: usize| [reply[at], reply[at + 1], reply[at + 2], reply[at + 3]];
    match u16::from_ne_bytes([reply[TYPE], reply[TYPE + 1]]) {
        SOCK_DIAG_BY_FAMILY if length == REPLY_LENGTH => {
            // The kernel falls back on a listener at `source` if no connection matches. A socket
            // that has been closed has no inode, and may show the user id 0 whoever had it.
            let is_open = reply[STATE] != TCP_LISTEN && u32::from_ne_bytes(word(INODE)) != 0;
            Ok(is_open.then(|| u32::from_ne_bytes(word(UID))))
        }
        NLMSG_ERROR => match i32::from_ne_bytes(word(ERROR)).saturating_neg() {
            code if code == Errno::NOENT.raw_os_error() => Ok(None),
            code => Err(io::Error::from_raw_os_error(code)),
        },
        _ => Err(io::Error::other("the kernel's reply has an unknown form")),
    }
}

/// A connection between IPv4-mapped addresses is an IPv4 connection to the kernel.
fn request(source: SocketAddr, destination: SocketAddr) -> Vec<u8> {
    let octets = |address: SocketAddr| match address.ip().to_canonical() {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    };
    let family = if source.ip().to_canonical().is_ipv4() { AF_INET } else { AF_INET6 };
    let (sequence_and_port_id, any_state, any_interface, no_cookie) =
        ([0; 8], [0xff; 4], [0; 4], [0xff; 8]);
    [
        &REQUEST_LENGTH.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &sequence_and_port_id,
        &[family, IPPROTO_TCP, 0, 0],
        &any_state,
        &source.port().to_be_bytes(),
        &destination.port().to_be_bytes(),
        &octets(source),
        &octets(destination),
        &any_interface,
        &no_cookie,
    ]
    .concat()
}
