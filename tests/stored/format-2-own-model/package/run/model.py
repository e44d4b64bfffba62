from sample_nets.plain import Packaged
