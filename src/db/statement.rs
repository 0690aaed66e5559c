//! What can be told from the text of one of Tally's own statements.

/// The first table that it names.
pub fn table(sql: &str) -> Option<&str> {
    let starts =
        ["INTO `", "UPDATE `", "FROM `"].map(|before| sql.find(before).map(|at| at + before.len()));
    let start = starts.into_iter().flatten().min()?;
    sql[start..].split('`').next()
}

/// Whether it reads and takes no row locks.
pub fn is_plain_read(sql: &str) -> bool {
    sql.starts_with("SELECT") && !sql.trim_end().ends_with("FOR UPDATE")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_the_first_that_is_named() {
        assert_eq!(
            table("SELECT `a` FROM `one` WHERE `b` IN (SELECT 1 FROM `two`)"),
            Some("one")
        );
        assert_eq!(
            table("INSERT INTO `a-b` (`c`) VALUES (?) ON DUPLICATE KEY UPDATE `c` = 1"),
            Some("a-b")
        );
        assert_eq!(table("COMMIT"), None);
    }
}
