//! The system's table of TCP connections.
#![expect(unsafe_code, reason = "no crate gives both ends of a connection with its process")]

use std::net::{IpAddr, SocketAddr};
use std::{io, slice};

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_ESTAB, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_CONNECTIONS,
};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};

/// The id of the process that opened the connection from `local` to `remote`, while it is open.
pub(super) fn owning_process(local: SocketAddr, remote: SocketAddr) -> io::Result<Option<u32>> {
    let wanted = [local, remote].map(|end| (end.ip().to_canonical(), end.port()));
    let is_wanted = |state: u32, ends: [(IpAddr, u32); 2]| {
        // A port is in the first two bytes of its field, in network order.
        let port = |[high, low, ..]: [u8; 4]| u16::from_be_bytes([high, low]);
        state.cast_signed() == MIB_TCP_STATE_ESTAB
            && ends.map(|(ip, field)| (ip.to_canonical(), port(field.to_ne_bytes()))) == wanted
    };
    let ip = |field: u32| IpAddr::from(field.to_ne_bytes());

    // SAFETY: These are the rows of the IPv4 table.
    let rows = unsafe { table::<MIB_TCPROW_OWNER_PID>(AF_INET)? };
    let found = rows.iter().find(|row| {
        let ends =
            [(ip(row.dwLocalAddr), row.dwLocalPort), (ip(row.dwRemoteAddr), row.dwRemotePort)];
        is_wanted(row.dwState, ends)
    });
    if let Some(row) = found {
        return Ok(Some(row.dwOwningPid));
    }
    // SAFETY: These are the rows of the IPv6 table.
    let rows = unsafe { table::<MIB_TCP6ROW_OWNER_PID>(AF_INET6)? };
    let found = rows.iter().find(|row| {
        let local = (row.ucLocalAddr.into(), row.dwLocalPort);
        is_wanted(row.dwState, [local, (row.ucRemoteAddr.into(), row.dwRemotePort)])
    });
    Ok(found.map(|row| row.dwOwningPid))
}

/// # Safety
///
/// `Row` must be the type of the rows that the system gives for `family`.
unsafe fn table<Row: Copy>(family: u16) -> io::Result<Vec<Row>> {
    let mut size = 4096_u32;
    loop {
        let mut words = vec![0_u32; size.div_ceil(4) as usize];
        let (buffer, class) = (words.as_mut_ptr().cast(), TCP_TABLE_OWNER_PID_CONNECTIONS);
        // SAFETY: The buffer has `size` bytes.
        match unsafe { GetExtendedTcpTable(buffer, &raw mut size, 0, family.into(), class, 0) } {
            NO_ERROR => {
                let (count, rows) = (words[0] as usize, words[1..].as_ptr().cast());
                // SAFETY: The table is a count and then that many rows, which are aligned as words.
                return Ok(unsafe { slice::from_raw_parts(rows, count) }.to_vec());
            }
            // `size` is now what the table needs.
            ERROR_INSUFFICIENT_BUFFER => {}
            code => return Err(io::Error::from_raw_os_error(code.cast_signed())),
        }
    }
}
