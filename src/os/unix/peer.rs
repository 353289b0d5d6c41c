//! The user id that owns the other end of a TCP connection.

use std::io;
use std::net::SocketAddr;

use rustix::process::geteuid;

#[cfg(target_os = "linux")]
use super::sock_diag::owner;
use crate::os::PeerUser;

pub(in crate::os) fn look_up(local: SocketAddr, peer: SocketAddr) -> io::Result<PeerUser> {
    Ok(match owner(peer, local)? {
        Some(user) if user == geteuid().as_raw() => PeerUser::Same,
        Some(_) => PeerUser::Other,
        None => PeerUser::Unknown,
    })
}

#[cfg(target_os = "macos")]
fn owner(local: SocketAddr, remote: SocketAddr) -> io::Result<Option<u32>> {
    use sysctl::{Ctl, CtlValue, Sysctl};
    match Ctl::new("net.inet.tcp.pcblist_n").and_then(|it| it.value()).map_err(io::Error::other)? {
        CtlValue::Struct(list) => Ok(super::pcblist::owner(&list, local, remote)),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

/// A Linux user namespace shows every user that it does not map as `nobody`. A process that runs
/// there as `nobody` would take all of them for itself.
pub(in crate::os) fn are_users_alike() -> bool {
    const NOBODY: u32 = 65534;
    let maps_everybody = |map: String| map.split_whitespace().eq(["0", "0", "4294967295"]);
    geteuid().as_raw() == NOBODY
        && !std::fs::read_to_string("/proc/self/uid_map").is_ok_and(maps_everybody)
}
