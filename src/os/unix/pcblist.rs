//! Reads macOS's list of TCP sockets, `net.inet.tcp.pcblist_n`, which `netstat` prints.
//!
//! The layout is that of `get_pcblist_n` in Apple's kernel. After a header, each socket is a run of
//! records that start with their length and their kind. Its `xinpcb_n` comes first, and its
//! `xsocket_n` next.

use std::net::{IpAddr, SocketAddr};

const XSO_SOCKET: u32 = 0x01;
const XSO_INPCB: u32 = 0x10;

// Offsets in an `xinpcb_n`.
const INP_FPORT: usize = 16;
const INP_LPORT: usize = 18;
const INP_VFLAG: usize = 44;
const INP_FADDR: usize = 48;
const INP_LADDR: usize = 64;
const INP_IPV4: u8 = 1;

// Offsets in an `xsocket_n`.
const SO_STATE: usize = 26;
const SO_UID: usize = 64;
const SS_NOFDREF: u16 = 1;
const SS_ISCONNECTED: u16 = 2;

/// The user id of the socket that is connected from `local` to `remote`, if a process has it open.
pub(super) fn owner(list: &[u8], local: SocketAddr, remote: SocketAddr) -> Option<u32> {
    let ends = [local, remote].map(|end| (end.ip().to_canonical(), end.port()));
    let sockets = records(list).skip(1).zip(records(list).skip(2));
    let mut matches = sockets.filter(|(inpcb, socket)| {
        number(inpcb, 4) == Some(XSO_INPCB)
            && number(socket, 4) == Some(XSO_SOCKET)
            && [end(inpcb, INP_LADDR, INP_LPORT), end(inpcb, INP_FADDR, INP_FPORT)]
                == ends.map(Some)
    });
    matches.find_map(|(_, socket)| {
        let state = u16::from_ne_bytes(field(socket, SO_STATE)?);
        number(socket, SO_UID).filter(|_| state & (SS_NOFDREF | SS_ISCONNECTED) == SS_ISCONNECTED)
    })
}

fn records(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::try_from(number(rest, 0)?).ok().filter(|length| *length > 0)?;
        let record = rest.get(..length)?;
        rest = rest.get(length.next_multiple_of(8)..).unwrap_or_default();
        Some(record)
    })
}

fn end(inpcb: &[u8], address: usize, port: usize) -> Option<(IpAddr, u16)> {
    let ip = if inpcb.get(INP_VFLAG)? & INP_IPV4 == 0 {
        IpAddr::from(field::<16>(inpcb, address)?).to_canonical()
    } else {
        IpAddr::from(field::<4>(inpcb, address + 12)?)
    };
    Some((ip, u16::from_be_bytes(field(inpcb, port)?)))
}

fn number(record: &[u8], offset: usize) -> Option<u32> {
    field(record, offset).map(u32::from_ne_bytes)
}

fn field<const N: usize>(record: &[u8], offset: usize) -> Option<[u8; N]> {
    record.get(offset..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(length: u32, kind: u32, fields: &[(usize, &[u8])]) -> Vec<u8> {
        let mut bytes = [length.to_ne_bytes(), kind.to_ne_bytes()].concat();
        bytes.resize(length.next_multiple_of(8) as usize, 0);
        for (offset, field) in fields {
            bytes[*offset..][..field.len()].copy_from_slice(field);
        }
        bytes
    }

    fn socket(local: &str, remote: &str, state: u16, user: u32) -> Vec<u8> {
        let [local, remote] = [local, remote].map(|it| it.parse::<SocketAddr>().unwrap());
        let octets = |end: SocketAddr| match end.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_compatible().octets(),
            IpAddr::V6(ip) => ip.octets(),
        };
        let ports = [remote.port().to_be_bytes(), local.port().to_be_bytes()].concat();
        let addresses = [octets(remote), octets(local)].concat();
        let version = [if local.is_ipv4() { 1 } else { 2 }];
        [
            record(104, 0x10, &[(16, &ports), (44, &version), (48, &addresses)]),
            record(104, 0x01, &[(26, &state.to_ne_bytes()), (64, &user.to_ne_bytes())]),
            record(204, 0x20, &[]),
        ]
        .concat()
    }

    #[test]
    fn a_socket_is_found_by_both_of_its_ends_while_it_is_open() {
        let list = [
            // The second number of the header is a count, which may look like a kind.
            record(24, 0x10, &[]),
            socket("127.0.0.1:4242", "127.0.0.1:50000", 2, 501),
            socket("127.0.0.1:50000", "127.0.0.1:80", 2, 501),
            socket("127.0.0.1:50000", "127.0.0.1:4242", 2, 502),
            socket("[::1]:50000", "[::1]:4242", 2, 503),
            socket("127.0.0.1:50001", "127.0.0.1:4242", 3, 0),
        ]
        .concat();
        let of = |list: &[u8], local: &str, remote: &str| {
            owner(list, local.parse().unwrap(), remote.parse().unwrap())
        };
        assert_eq!(of(&list, "127.0.0.1:50000", "127.0.0.1:4242"), Some(502));
        assert_eq!(of(&list, "[::ffff:127.0.0.1]:50000", "[::ffff:127.0.0.1]:4242"), Some(502));
        assert_eq!(of(&list, "[::1]:50000", "[::1]:4242"), Some(503));
        assert_eq!(of(&list, "127.0.0.1:50001", "127.0.0.1:4242"), None);
        for length in 0..list.len() {
            assert_eq!(of(&list[..length], "127.0.0.1:50002", "127.0.0.1:4242"), None);
        }
    }
}
