"""Source trees and git repositories, for the `code` recipe."""
