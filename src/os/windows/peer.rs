//! The user whose process has the other end of a TCP connection.

use std::io;
use std::net::SocketAddr;

use super::security::Sid;
use super::tcp_table;
use crate::os::PeerUser;

pub(in crate::os) fn look_up(local: SocketAddr, peer: SocketAddr) -> io::Result<PeerUser> {
    let Some(process) = tcp_table::owning_process(peer, local)? else {
        return Ok(PeerUser::Unknown);
    };
    Ok(match Sid::of_process(process) {
        Ok(user) if user == Sid::of_process(std::process::id())? => PeerUser::Same,
        // A user may always ask who runs their own processes.
        Err(error) if error.kind() != io::ErrorKind::PermissionDenied => PeerUser::Unknown,
        _ => PeerUser::Other,
    })
}

pub(in crate::os) fn are_users_alike() -> bool {
    false
}
