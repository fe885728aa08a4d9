"""From X as users give it to the first layer's inputs. X goes one way:

source (columns of any library) -> coding (a table of numbers) -> encoding -> projection
"""
