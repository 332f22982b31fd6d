#!/usr/bin/env python3
from dvidia_cli.main import main

main()
