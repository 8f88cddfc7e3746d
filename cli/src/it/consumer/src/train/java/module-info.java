module consumer {
  requires dev.weft.train;
}
