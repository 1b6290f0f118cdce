"""Saved SB3 models look for their network under this module's name."""

from cambio_env.networks.card import CardNetwork as CardNetwork
