pub fn optimize(source: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    Ok(source)
}
